import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "@turnpike/core";
import type Database from "libsql";
import { Outage } from "../outage.js";
import { connect, connectToRead, isBusy, transact } from "./connect.js";
import { UnusableFileError } from "./schema.js";

export type SqlValue = string | number | null;

const RETRY_MS = 200;
/** Another process's write is no fault, unless it goes on for this long. */
const BUSY_PATIENCE_MS = 3000;
/** A nearly full disk takes some writes and refuses others. That is one outage, not many. */
const RECOVERED_AFTER_MS = 2000;

/** The database file. Once it is open no call throws: a failure is reported, and the caller keeps its data for later. */
export class Disk {
  readonly #path: string;
  readonly #outage: Outage;
  readonly #statements = new Map<string, Database.Statement>();
  #connection: Database.Database | undefined;
  #state: "unwritable" | "writable" | "closed" = "unwritable";
  #failedAt = Number.NEGATIVE_INFINITY;
  #busySince: number | undefined;

  private constructor(path: string, logger: Logger) {
    this.#path = path;
    this.#outage = new Outage(
      logger,
      { path },
      {
        began: "The state database is failing. Turns go on and writes wait in memory. Check space and permissions.",
        ended: "The state database works again.",
      },
    );
  }

  /** Rejects only for a file that is of a newer version, or no database. */
  static async open(path: string, logger: Logger): Promise<Disk> {
    const disk = new Disk(path, logger);
    await disk.persist(async () => {
      try {
        disk.#connect();
        return true;
      } catch (error) {
        if (error instanceof UnusableFileError) throw error;
        disk.#fail(error);
        return false;
      }
    });
    disk.#connection ??= connectToRead(path);
    return disk;
  }

  /** Tries `attempt` at once, even just after a failure, and again while another process is in the way. */
  async persist(attempt: () => Promise<boolean>): Promise<void> {
    // Earlier, rarer tries must not use up the patience of this one, which may be the last.
    this.#busySince = undefined;
    for (;;) {
      this.#failedAt = Number.NEGATIVE_INFINITY;
      if ((await attempt()) || this.#busySince === undefined) return;
      if (performance.now() - this.#busySince > BUSY_PATIENCE_MS) return;
      await sleep(10);
    }
  }

  /** The value that `sql` selects, which must be JSON. One string crosses from libsql far faster than rows do. */
  read<Result>(sql: string, ...values: SqlValue[]): Result | undefined {
    if (!this.#connection) return undefined;
    try {
      const row = this.#statement(sql).raw().get(values) as [string] | undefined;
      return row && (JSON.parse(row[0]) ?? undefined);
    } catch (error) {
      this.#fail(error);
      return undefined;
    }
  }

  /** Runs `sql` once for each row, all or nothing. Returns how many rows changed, or `undefined` if it failed. */
  write(sql: string, rows: readonly SqlValue[][]): number | undefined {
    if (this.#state === "closed" || this.#elapsedSinceFailureMs() < RETRY_MS) return undefined;
    try {
      const connection = this.#connect();
      const statement = this.#statement(sql);
      let changes = 0;
      // Even for one row: libsql leaves a statement that met a lock running, and no later write would be committed.
      transact(connection, () => {
        for (const row of rows) changes += statement.run(row).changes;
      });
      this.#busySince = undefined;
      if (changes > 0 && this.#elapsedSinceFailureMs() > RECOVERED_AFTER_MS) this.#outage.end();
      return changes;
    } catch (error) {
      this.#fail(error);
      return undefined;
    }
  }

  /** Moves on from a read-only start once that is possible, even if there is nothing to write. */
  reconnect(): void {
    if (this.#state === "unwritable") this.write("SELECT 1", []);
  }

  close(): void {
    try {
      // libsql lets go of the file only when its statements are collected, so closing alone would not sync it.
      if (this.#state === "writable") this.#connection?.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    } catch (error) {
      this.#fail(error);
    }
    this.#use(undefined);
    this.#state = "closed";
  }

  #connect(): Database.Database {
    if (this.#state === "writable" && this.#connection) return this.#connection;
    const connection = connect(this.#path);
    this.#use(connection);
    this.#state = "writable";
    this.#busySince = undefined;
    return connection;
  }

  #use(connection: Database.Database | undefined): void {
    this.#statements.clear();
    this.#connection?.close();
    this.#connection = connection;
  }

  #statement(sql: string): Database.Statement {
    const statement = this.#statements.get(sql) ?? (this.#connection as Database.Database).prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #elapsedSinceFailureMs(): number {
    return performance.now() - this.#failedAt;
  }

  #fail(error: unknown): void {
    this.#failedAt = performance.now();
    this.#busySince = isBusy(error) ? (this.#busySince ?? this.#failedAt) : undefined;
    if (this.#busySince === undefined || this.#failedAt - this.#busySince > BUSY_PATIENCE_MS) this.#outage.begin(error);
  }
}
