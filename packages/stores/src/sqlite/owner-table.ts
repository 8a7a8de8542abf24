import { BATCH_SIZE, Backlog, batchesOf } from "../backlog.js";
import type { OwnerArchive, OwnerRecord } from "../owners.js";
import type { Disk, SqlValue } from "./disk.js";

const SAVE = `INSERT INTO owners VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE
  SET client = ?2, account = ?3, unbilled_model = ?4, counted_input = ?5, counted_output = ?6, expires_at = ?7
  WHERE expires_at <= ?8`;
// Patching leaves out a member that is null.
const RECORD = `json_object('responseId', response_id, 'expiresAt', expires_at, 'owner',
  json_patch('{}', json_object('clientId', client, 'accountId', account, 'unbilledModel', unbilled_model,
    'countedInput', counted_input, 'countedOutput', counted_output)))`;
const FIND = `SELECT ${RECORD} FROM owners WHERE response_id = ?`;
const PAGE = `SELECT json_group_array(${RECORD}) FROM (SELECT * FROM owners
  WHERE (expires_at, response_id) > (?, ?) ORDER BY expires_at, response_id LIMIT ${BATCH_SIZE})`;

/** The owners of stored responses on disk. */
export class OwnerTable implements OwnerArchive {
  readonly #disk: Disk;
  readonly #unsaved = new Backlog<OwnerRecord>();

  constructor(disk: Disk) {
    this.#disk = disk;
  }

  /** Names this database, so that Redis can note how much of it has arrived. */
  get id(): string | undefined {
    return this.#disk.read("SELECT json_quote(id) FROM identity");
  }

  async save(records: readonly OwnerRecord[]): Promise<void> {
    if (!this.#write(records)) for (const record of records) this.#unsaved.add(record.responseId, record);
  }

  async find(responseId: string): Promise<OwnerRecord | undefined> {
    return this.#unsaved.items.get(responseId) ?? this.#disk.read(FIND, responseId);
  }

  async replace(record: OwnerRecord, seenExpiresAt: number): Promise<OwnerRecord | undefined> {
    const changes = this.#disk.write(SAVE, [rowOf(record, seenExpiresAt)]);
    if (changes === undefined) return undefined;
    return changes > 0 ? record : this.#disk.read(FIND, record.responseId);
  }

  /** The records that expire at or after a time, and those that are not saved yet. */
  *pagesFrom(expiresAt: number): Generator<OwnerRecord[]> {
    yield* batchesOf([...this.#unsaved.items.values()]);
    let last: Omit<OwnerRecord, "owner"> | undefined = { expiresAt, responseId: "" };
    while (last) {
      const page: OwnerRecord[] = this.#disk.read(PAGE, last.expiresAt, last.responseId) ?? [];
      last = page.at(-1);
      if (last) yield page;
    }
  }

  flush(): Promise<boolean> {
    return this.#unsaved.drain((records) => this.#write(records));
  }

  #write(records: readonly OwnerRecord[]): boolean {
    const rows = records.map((record) => rowOf(record, record.expiresAt));
    return this.#disk.write(SAVE, rows) !== undefined;
  }
}

function rowOf({ responseId, owner, expiresAt }: OwnerRecord, replacesUpTo: number): SqlValue[] {
  const { clientId, accountId, unbilledModel = null, countedInput = null, countedOutput = null } = owner;
  return [responseId, clientId, accountId, unbilledModel, countedInput, countedOutput, expiresAt, replacesUpTo];
}
