import { Backlog } from "../backlog.js";
import { purgeTime } from "../purge-time.js";
import { type Entry, idOf, type ReplicationTarget } from "../replication/entry.js";
import type { Replica } from "../replication/replica.js";
import { COUNTERS } from "../replication/replicated-counters.js";
import type { Disk } from "./disk.js";

// Replacing a row gives it a new `seq`, which is how other processes find it.
const SAVE = `INSERT OR REPLACE INTO entries (id, version, keep_until, entry) SELECT ?1, ?2, ?3, ?4
  WHERE NOT EXISTS (SELECT 1 FROM entries WHERE id = ?1 AND version >= ?2)`;
const CHANGES = `SELECT '[' || max(seq) || ',[' || group_concat(entry) || ']]' FROM entries WHERE seq > ?`;

/** Durable maps and counters on disk, where other processes on the same folder read and write them too. */
export class EntryTable implements ReplicationTarget {
  readonly #disk: Disk;
  readonly #replica: Replica;
  // It holds at most one item for each entry in memory, and a revocation must never be dropped.
  readonly #unsaved = new Backlog<{ readonly entry: Entry; readonly own: boolean }>(Number.POSITIVE_INFINITY);
  #seenSeq = 0;

  constructor(disk: Disk, replica: Replica) {
    this.#disk = disk;
    this.#replica = replica;
    replica.targets.push(this);
    this.load();
  }

  /** Whether this process changed a durable map, and the disk does not know yet. */
  get hasUnsavedEdits(): boolean {
    return [...this.#unsaved.items.values()].some(({ entry, own }) => own && entry.space !== COUNTERS);
  }

  send(entry: Entry, own: boolean): void {
    if (entry.durable) this.#unsaved.add(idOf(entry), { entry, own });
  }

  /** Takes in what was written since the last call. */
  load(): void {
    const [seq, entries] = this.#disk.read<[number, Entry[]]>(CHANGES, this.#seenSeq) ?? [this.#seenSeq, []];
    this.#seenSeq = seq;
    for (const entry of entries) this.#replica.receive(entry, this);
  }

  async flush(): Promise<boolean> {
    const saved = await this.#unsaved.drain((batch) => {
      const rows = batch.map(({ entry }) => [idOf(entry), entry.version, entry.keepUntil, JSON.stringify(entry)]);
      return this.#disk.write(SAVE, rows) !== undefined;
    });
    if (!saved) this.#dropExpired();
    return saved;
  }

  #dropExpired(): void {
    const now = purgeTime();
    for (const [id, { entry }] of this.#unsaved.items) if (entry.keepUntil < now) this.#unsaved.items.delete(id);
  }
}
