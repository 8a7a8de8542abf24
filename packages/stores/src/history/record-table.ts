/** A record as a table holds it. Without the secret, no part of it names a client or shows what was said. */
export interface SealedRecord {
  readonly key: string;
  readonly parentKey: string | undefined;
  /** Its client, as a keyed hash. */
  readonly client: string;
  /** What it can be found by: its response id and its items' ids, as keyed hashes. */
  readonly names: readonly string[];
  readonly content: Buffer;
}

/** A record's key and the size of its content, which is 0 once that has been erased. */
export type Entry = readonly [key: string, bytes: number];

export interface TableLimits {
  readonly retentionMs: number;
  readonly maxBytes: number;
}

/**
 * Sealed records in SQLite or Redis. Only a record without children is ever removed: when it is older than the
 * retention, or when it is the oldest and the table is full. So a live conversation keeps its early turns.
 * In a full table, a client that has more than half of it loses its own oldest first, so it cannot push all others out.
 * A call rejects if the table is failing.
 */
export interface RecordTable {
  readonly maxBytes: number;
  /** Adds, in order, the records that are not there yet. Says for each whether it is there now: not if its parent is missing. */
  save(records: readonly SealedRecord[]): Promise<boolean[]>;
  /** For each name that exactly one record has, that record. */
  locate(names: readonly string[]): Promise<Entry[]>;
  /** The first record that `locate` gives, and then its ancestors. */
  chain(names: readonly string[]): Promise<Entry[]>;
  read(keys: readonly string[]): Promise<(Buffer | null)[]>;
  /** Empties the records of these names. They stay, so that their children show the gap. */
  erase(names: readonly string[]): Promise<void>;
  /** Removes what is past the limits. */
  sweep(): Promise<void>;
  close(): void;
}
