import { setImmediate as endOfTick } from "node:timers/promises";
import { type FoundRecords, type HistoryRecord, type HistoryStore, settleWithin } from "@turnpike/core";
import type { Outage } from "../outage.js";
import { repeat } from "../repeat.js";
import { RecordCipher } from "./record-cipher.js";
import type { Entry, RecordTable, SealedRecord } from "./record-table.js";

/** How long a terminal event waits for its record. */
const WRITE_WAIT_MS = 250;
/**
 * Bounds the sealed copies that no limit on requests does: those of earlier turns, and those whose turn has stopped
 * waiting. Past it, a record is left to be saved with its next child.
 */
const MAX_PENDING_BYTES = 48 * 1024 * 1024;
const MAX_PENDING_ERASURES = 100_000;
const SWEEP_EVERY_MS = 5000;

/** A history store on a table that sees only ciphertext. The first cipher seals, and each of them opens. */
export class EncryptedHistory implements HistoryStore {
  readonly #table: RecordTable;
  readonly #ciphers: readonly RecordCipher[];
  readonly #outage: Outage;
  readonly #pendingErasures = new Set<string>();
  readonly #writes = new Set<Promise<unknown>>();
  readonly #stopSweeping: () => Promise<void>;
  #batch: { readonly records: SealedRecord[]; readonly saved: Promise<boolean[] | undefined> } | undefined;
  #pendingBytes = 0;
  /** Writes that have outlasted their wait. While there are any, no turn waits for another. */
  #lateWrites = 0;

  constructor(table: RecordTable, ciphers: readonly RecordCipher[], outage: Outage) {
    this.#table = table;
    this.#ciphers = ciphers;
    this.#outage = outage;
    this.#stopSweeping = repeat(SWEEP_EVERY_MS, () => this.#erase().then(() => this.#attempt(() => table.sweep())));
  }

  save(clientId: string, record: HistoryRecord, ancestors: () => HistoryRecord[] | undefined): Promise<void> {
    // One that took most of the table would push every other conversation out.
    if (record.contextBytes > this.#table.maxBytes / 2) return Promise.resolve();
    const hasRoom = (): boolean => this.#pendingBytes <= MAX_PENDING_BYTES;
    const saveAll = async (): Promise<void> => {
      if (this.#lateWrites > 0 && !hasRoom()) return;
      const lacksParent = (await this.#write(clientId, [record])) === false;
      const earlier = lacksParent && hasRoom() ? ancestors() : undefined;
      if (earlier) await this.#write(clientId, [...earlier, record]);
    };
    return this.#waitBriefly(this.#attempt(saveAll));
  }

  async findChain(clientId: string, responseId: string): Promise<FoundRecords | undefined> {
    const entries = await this.#attempt(() => this.#table.chain(this.#namesOf("response", clientId, responseId)));
    if (!entries?.length || entries.some(([, bytes]) => bytes === 0)) return undefined;
    const found = this.#found(clientId, entries.reverse());
    const read = async (from = 0): Promise<HistoryRecord[] | undefined> => {
      const records = await found.read(from);
      // The table's own links are not authenticated, but those inside the records are.
      const isWhole = records?.every(({ parentId }, index) => parentId === found.entries[from + index - 1]?.id);
      return isWhole ? records : undefined;
    };
    return { entries: found.entries, read };
  }

  async findItems(clientId: string, itemIds: readonly string[]): Promise<FoundRecords | undefined> {
    const names = itemIds.flatMap((id) => this.#namesOf("item", clientId, id));
    const entries = await this.#attempt(() => this.#table.locate(names));
    const distinct = [...new Map(entries)].filter(([, bytes]) => bytes > 0);
    return distinct.length > 0 ? this.#found(clientId, distinct) : undefined;
  }

  delete(clientId: string, responseId: string): Promise<void> {
    if (this.#pendingErasures.size < MAX_PENDING_ERASURES)
      for (const name of this.#namesOf("response", clientId, responseId)) this.#pendingErasures.add(name);
    return this.#waitBriefly(this.#erase());
  }

  async close(): Promise<void> {
    await this.#stopSweeping();
    await Promise.all([...this.#writes, this.#erase()]);
    this.#table.close();
  }

  /** Whether the last of the records is saved, or `undefined` if the table is failing. One tick's records share a write. */
  async #write(clientId: string, records: readonly HistoryRecord[]): Promise<boolean | undefined> {
    const sealed = records.map((record) => (this.#ciphers[0] as RecordCipher).seal(clientId, record));
    const bytes = sealed.reduce((sum, { content }) => sum + content.length, 0);
    this.#batch ??= { records: [], saved: this.#saveBatch() };
    const { records: batch, saved } = this.#batch;
    for (const record of sealed) batch.push(record);
    const last = batch.length - 1;
    this.#pendingBytes += bytes;
    const results = await saved;
    this.#pendingBytes -= bytes;
    return results?.[last];
  }

  async #saveBatch(): Promise<boolean[] | undefined> {
    await endOfTick();
    const records = this.#batch?.records ?? [];
    this.#batch = undefined;
    const results = await this.#attempt(() => this.#table.save(records));
    if (results) this.#outage.end();
    return results;
  }

  async #erase(): Promise<void> {
    const names = [...this.#pendingErasures];
    if (names.length === 0) return;
    await this.#attempt(async () => {
      await this.#table.erase(names);
      for (const name of names) this.#pendingErasures.delete(name);
    });
  }

  async #waitBriefly(write: Promise<void>): Promise<void> {
    const done: Promise<boolean> = write.then(() => this.#writes.delete(done));
    this.#writes.add(done);
    if (this.#lateWrites > 0 || (await settleWithin(WRITE_WAIT_MS, done))) return;
    this.#lateWrites++;
    void done.then(() => this.#lateWrites--);
  }

  #found(clientId: string, entries: readonly Entry[]): FoundRecords {
    const readKeys = async (keys: string[]): Promise<HistoryRecord[] | undefined> => {
      const contents = keys.length > 0 ? await this.#table.read(keys) : [];
      if (contents.some((content) => !content?.length)) return undefined;
      return keys.map((key, index) => this.#open(clientId, key, contents[index] as Buffer));
    };
    return {
      entries: entries.map(([key, bytes]) => ({ id: RecordCipher.recordIdOf(key), bytes })),
      read: (from = 0) => this.#attempt(() => readKeys(entries.slice(from).map(([key]) => key))),
    };
  }

  #open(clientId: string, key: string, content: Buffer): HistoryRecord {
    const cipher = this.#ciphers.find((each) => each.hasSealed(key));
    if (!cipher) throw new Error("A record is under an unknown key.");
    return cipher.open(clientId, key, content);
  }

  #namesOf(kind: "response" | "item", clientId: string, id: string): string[] {
    return this.#ciphers.map((cipher) => cipher.nameOf(kind, clientId, id));
  }

  async #attempt<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      this.#outage.begin(error);
      return undefined;
    }
  }
}
