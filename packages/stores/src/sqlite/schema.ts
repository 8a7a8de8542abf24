import type Database from "libsql";

/** Step N takes a file from version N to N + 1. Append new steps; never edit one that has been released. */
const MIGRATIONS: readonly string[] = [
  `CREATE TABLE identity (id TEXT NOT NULL);
   INSERT INTO identity VALUES (lower(hex(randomblob(16))));

   CREATE TABLE entries (
     seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, version TEXT NOT NULL,
     keep_until INTEGER NOT NULL, entry TEXT NOT NULL
   );
   CREATE INDEX entries_by_age ON entries (keep_until);

   CREATE TABLE owners (
     response_id TEXT PRIMARY KEY, client TEXT NOT NULL, account TEXT NOT NULL, unbilled_model TEXT,
     counted_input INTEGER, counted_output INTEGER, expires_at INTEGER NOT NULL
   ) WITHOUT ROWID;
   CREATE INDEX owners_by_age ON owners (expires_at);

   CREATE TABLE turns (
     id TEXT, started_at INTEGER, call TEXT, via TEXT, client TEXT, team TEXT, account TEXT, model TEXT, outcome TEXT,
     first_output_ms REAL, waited_ms REAL, duration_ms REAL, input_tokens INTEGER, cached_tokens INTEGER,
     output_tokens INTEGER, reasoning_tokens INTEGER, total_tokens INTEGER, estimated INTEGER, cost REAL,
     failure TEXT, attempts TEXT, keep_until INTEGER
   );
   CREATE INDEX turns_by_age ON turns (keep_until);

   CREATE TABLE daily_totals (
     day TEXT, origin TEXT, client TEXT, team TEXT, account TEXT, model TEXT,
     turns INTEGER, failed_turns INTEGER, estimated_turns INTEGER, unpriced_turns INTEGER, input_tokens INTEGER,
     cached_tokens INTEGER, output_tokens INTEGER, reasoning_tokens INTEGER, total_tokens INTEGER, cost REAL,
     PRIMARY KEY (day, origin, client, team, account, model)
   ) WITHOUT ROWID;`,
];

/** The file is not one that this version may use, and waiting will not change that. */
export class UnusableFileError extends Error {}

/** Throws for a file of a newer version. */
export function schemaVersion(connection: Database.Database, path: string): number {
  const [version] = connection.prepare("PRAGMA user_version").raw().get() as [number];
  if (version <= MIGRATIONS.length) return version;
  throw new UnusableFileError(
    `${path} has schema version ${version}, and this Turnpike knows versions up to ${MIGRATIONS.length}. ` +
      "Upgrade Turnpike, or set stateDir to another folder.",
  );
}

/** Call it inside a write transaction, so that of two processes that start together only one migrates. */
export function migrate(connection: Database.Database, path: string): void {
  const steps = MIGRATIONS.slice(schemaVersion(connection, path));
  if (steps.length > 0) connection.exec(`${steps.join("\n")} PRAGMA user_version = ${MIGRATIONS.length};`);
}
