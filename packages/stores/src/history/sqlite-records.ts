import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type Database from "libsql";
import { isBusy, openPrivate, transact } from "../sqlite/connect.js";
import type { Entry, RecordTable, SealedRecord, TableLimits } from "./record-table.js";

// A record's id is the order in which it was saved, so the first leaf is the oldest.
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS records (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, parent INTEGER, saved_at INTEGER NOT NULL, names TEXT NOT NULL,
    client TEXT NOT NULL, content BLOB NOT NULL
  );
  CREATE INDEX IF NOT EXISTS records_by_parent ON records (parent);
  CREATE TABLE IF NOT EXISTS names (name TEXT, record INTEGER, PRIMARY KEY (name, record)) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS leaves (id INTEGER PRIMARY KEY, client TEXT NOT NULL);
  CREATE INDEX IF NOT EXISTS leaves_by_client ON leaves (client);
  CREATE TABLE IF NOT EXISTS clients (client TEXT PRIMARY KEY, bytes INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TRIGGER IF NOT EXISTS added AFTER INSERT ON records BEGIN
    INSERT OR IGNORE INTO names SELECT value, new.id FROM json_each(new.names);
    DELETE FROM leaves WHERE id = new.parent;
    INSERT INTO leaves VALUES (new.id, new.client);
    INSERT INTO clients VALUES (new.client, length(new.content))
      ON CONFLICT (client) DO UPDATE SET bytes = bytes + excluded.bytes;
  END;
  CREATE TRIGGER IF NOT EXISTS erased AFTER UPDATE OF content ON records BEGIN
    UPDATE clients SET bytes = bytes - length(old.content) WHERE client = old.client;
  END;
  CREATE TRIGGER IF NOT EXISTS removed AFTER DELETE ON records BEGIN
    DELETE FROM names WHERE record = old.id AND name IN (SELECT value FROM json_each(old.names));
    DELETE FROM leaves WHERE id = old.id;
    INSERT INTO leaves SELECT old.parent, old.client
      WHERE old.parent IS NOT NULL AND NOT EXISTS (SELECT 1 FROM records WHERE parent = old.parent);
    UPDATE clients SET bytes = bytes - length(old.content) WHERE client = old.client;
    DELETE FROM clients WHERE client = old.client AND bytes <= 0;
  END;`;

const SAVE = `INSERT OR IGNORE INTO records (key, parent, saved_at, names, client, content)
  VALUES (?1, (SELECT id FROM records WHERE key = ?2), ?3, ?4, ?5, ?6)`;
const SAVE_CHILD = `INSERT OR IGNORE INTO records (key, parent, saved_at, names, client, content)
  SELECT ?1, id, ?3, ?4, ?5, ?6 FROM records WHERE key = ?2`;
const HAS = "SELECT count(*) FROM records WHERE key = ?";
const NAMED = `SELECT min(record) AS id, asked.key AS place FROM json_each(?) AS asked JOIN names ON name = asked.value
  GROUP BY asked.key HAVING count(*) = 1`;
const ENTRIES = "json_group_array(json_array(key, length(content)))";
const LOCATE = `SELECT ${ENTRIES} FROM (${NAMED}) JOIN records USING (id)`;
const CHAIN = `WITH RECURSIVE chain (key, bytes, id, parent) AS (
    SELECT key, length(content), id, parent FROM records WHERE id = (SELECT id FROM (${NAMED}) ORDER BY place)
    UNION ALL SELECT records.key, length(content), records.id, records.parent
      FROM chain JOIN records ON records.id = chain.parent AND records.id < chain.id
  ) SELECT json_group_array(json_array(key, bytes)) FROM chain`;
const READ =
  "SELECT content FROM json_each(?) AS asked LEFT JOIN records ON records.key = asked.value ORDER BY asked.key";
const ERASE = `UPDATE records SET content = x''
  WHERE id IN (SELECT record FROM names WHERE name IN (SELECT value FROM json_each(?)))`;
const REMOVE_EXPIRED = "DELETE FROM records WHERE id = (SELECT min(id) FROM leaves) AND saved_at <= ?";
const REMOVE_OLDEST = `DELETE FROM records
  WHERE id = coalesce((SELECT min(id) FROM leaves WHERE client = ?), (SELECT min(id) FROM leaves))`;
const CLIENT_OVER_HALF = `SELECT coalesce(min(client), '') FROM clients
  WHERE bytes * 2 > (SELECT sum(bytes) FROM clients)`;
const SIZE =
  "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";

/** The size is looked at each time that this share of the bound has been written. */
const SWEEP_AFTER_SHARE = 1 / 16;
/** Expired records that one transaction removes, so that it holds the event loop only briefly. */
const SWEEP_BATCH = 200;
const BUSY_TRIES = 20;

/** The records in a SQLite file of their own, which several processes may share. */
export class SqliteRecords implements RecordTable {
  readonly maxBytes: number;
  readonly #path: string;
  readonly #retentionMs: number;
  readonly #statements = new Map<string, Database.Statement>();
  #connection: Database.Database | undefined;
  #bytesSinceSweep = 0;
  #isClosed = false;

  constructor(path: string, { maxBytes, retentionMs }: TableLimits) {
    this.#path = path;
    this.maxBytes = maxBytes;
    this.#retentionMs = retentionMs;
  }

  async save(records: readonly SealedRecord[]): Promise<boolean[]> {
    const now = Date.now();
    const saveOne = ({ key, parentKey, names, client, content }: SealedRecord): boolean => {
      const row = [key, parentKey ?? null, now, JSON.stringify(names), client, content];
      this.#bytesSinceSweep += content.length + 256;
      return this.#sql(parentKey ? SAVE_CHILD : SAVE).run(row).changes > 0 || this.#value(HAS, key) === 1;
    };
    const saveAll = (): boolean[] => records.map(saveOne);
    // One statement is a transaction by itself, and a cheaper one.
    const saved = await (records.length === 1 ? this.#use(saveAll) : this.#write(saveAll));
    if (this.#bytesSinceSweep > this.maxBytes * SWEEP_AFTER_SHARE) await this.sweep();
    return saved;
  }

  locate(names: readonly string[]): Promise<Entry[]> {
    return this.#entries(LOCATE, names);
  }

  chain(names: readonly string[]): Promise<Entry[]> {
    return this.#entries(CHAIN, names);
  }

  read(keys: readonly string[]): Promise<(Buffer | null)[]> {
    return this.#use(() => {
      const rows = this.#sql(READ)
        .raw()
        .all([JSON.stringify(keys)]) as [ArrayBuffer | Buffer | null][];
      return rows.map(([content]) => (content instanceof ArrayBuffer ? Buffer.from(content) : content));
    });
  }

  erase(names: readonly string[]): Promise<void> {
    return this.#use((connection) => {
      transact(connection, () => this.#sql(ERASE).run([JSON.stringify(names)]));
      // Else the ciphertext would stay in the log.
      connection.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    });
  }

  async sweep(): Promise<void> {
    this.#bytesSinceSweep = 0;
    const removeBatch = (): boolean => {
      let largest: string | undefined;
      const removeOne = (): boolean => {
        if (this.#sql(REMOVE_EXPIRED).run([Date.now() - this.#retentionMs]).changes > 0) return true;
        if (this.#value<number>(SIZE) <= this.maxBytes * (1 - SWEEP_AFTER_SHARE)) return false;
        largest ??= this.#value<string>(CLIENT_OVER_HALF);
        return this.#sql(REMOVE_OLDEST).run([largest]).changes > 0;
      };
      for (let count = 0; count < SWEEP_BATCH; count++) if (!removeOne()) return false;
      return true;
    };
    while (await this.#write(removeBatch)) await sleep(0);
  }

  close(): void {
    this.#disconnect();
    this.#isClosed = true;
  }

  async #entries(sql: string, names: readonly string[]): Promise<Entry[]> {
    // So that nothing past its retention is found. A file that cannot be written can still be read.
    await this.sweep().catch(() => {});
    return this.#use(() => JSON.parse(this.#value(sql, JSON.stringify(names))));
  }

  #write<Result>(work: () => Result): Promise<Result> {
    return this.#use((connection) => {
      let result!: Result;
      transact(connection, () => {
        result = work();
      });
      return result;
    });
  }

  /** Tries again while another process is writing. A damaged file holds nothing that can be trusted, so it is replaced. */
  async #use<Result>(work: (connection: Database.Database) => Result): Promise<Result> {
    for (let tries = 1; ; tries++) {
      try {
        return work(this.#connect());
      } catch (error) {
        if (!isBusy(error)) this.#disconnect();
        if (/^SQLITE_(CORRUPT|NOTADB)/.test((error as NodeJS.ErrnoException).code ?? ""))
          for (const ending of ["", "-wal", "-shm"]) rmSync(this.#path + ending, { force: true });
        if (!isBusy(error) || tries === BUSY_TRIES) throw error;
        await sleep(10);
      }
    }
  }

  #connect(): Database.Database {
    if (this.#isClosed) throw new Error("The history store is closed.");
    if (this.#connection) return this.#connection;
    const connection = openPrivate(this.#path);
    try {
      // A commit outlives the process without a sync, and a sync would hold up every stream.
      connection.exec("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8388608");
      // Else a record that has expired or been deleted would stay in a free page, for anyone with the key.
      connection.exec("PRAGMA secure_delete = ON");
      connection.exec(SCHEMA);
    } catch (error) {
      connection.close();
      throw error;
    }
    this.#connection = connection;
    return connection;
  }

  #disconnect(): void {
    this.#statements.clear();
    this.#connection?.close();
    this.#connection = undefined;
  }

  #value<Value>(sql: string, ...values: string[]): Value {
    return (this.#sql(sql).raw().get(values) as [Value])[0];
  }

  #sql(sql: string): Database.Statement {
    const statement = this.#statements.get(sql) ?? this.#connect().prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}
