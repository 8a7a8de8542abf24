import { chmodSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import Database from "libsql";
import { inheritOwner, makeFolder } from "../ownership.js";
import { migrate, schemaVersion, UnusableFileError } from "./schema.js";

/** SQLite waits for another writer on the event loop, so it may only wait briefly. */
const BUSY_TIMEOUT_MS = 20;

function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? "";
}

export function isBusy(error: unknown): boolean {
  return codeOf(error).startsWith("SQLITE_BUSY");
}

/** Opens a file that only its owner can read. SQLite gives its side files the same mode and owner. */
export function openPrivate(path: string): Database.Database {
  makeFolder(dirname(path), 0o700);
  try {
    // Never open a file that exists: closing it would drop the locks that SQLite holds on it in this process.
    writeFileSync(path, "", { flag: "wx", mode: 0o600 });
    inheritOwner(path);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
    const { mode } = statSync(path);
    if (mode & 0o077) chmodSync(path, mode & 0o700);
  }
  return new Database(path);
}

/** Opens the database for writing, at the current schema. */
export function connect(path: string): Database.Database {
  const connection = openPrivate(path);
  try {
    // In WAL mode NORMAL syncs at checkpoints only. A commit outlives the process; a power cut can undo the last few.
    connection.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; PRAGMA synchronous = NORMAL`);
    connection.exec("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 33554432");
    transact(connection, () => migrate(connection, path));
    return connection;
  } catch (error) {
    connection.close();
    if (codeOf(error) !== "SQLITE_NOTADB") throw error;
    throw new UnusableFileError(`${path} is not a SQLite database. Restore it from a backup, or move it away.`);
  }
}

/** Opens what can be read of a database that cannot be written, so that its keys and budgets still apply. */
export function connectToRead(path: string): Database.Database | undefined {
  try {
    // Without a log, SQLite would have to create one to read, unless it is told that the file does not change.
    const hasLog = statSync(`${path}-wal`, { throwIfNoEntry: false })?.size;
    statSync(path);
    const connection = new Database(`${pathToFileURL(path)}?mode=ro${hasLog ? "" : "&immutable=1"}`);
    return schemaVersion(connection, path) > 0 ? connection : undefined;
  } catch (error) {
    if (error instanceof UnusableFileError) throw error;
    return undefined;
  }
}

/** libsql's own wrapper hides a full disk behind the error of a rollback that SQLite has already made. */
export function transact(connection: Database.Database, work: () => void): void {
  connection.exec("BEGIN IMMEDIATE");
  try {
    work();
    connection.exec("COMMIT");
  } finally {
    if (connection.inTransaction) connection.exec("ROLLBACK");
  }
}
