import { join } from "node:path";
import Database from "libsql";

/** A connection of the test's own, as an operator's SQLite shell would have. */
export const databaseIn = (stateDir: string) => new Database(join(stateDir, "state.db"), { timeout: 5000 });

export const rowsIn = (stateDir: string, table: string) =>
  (databaseIn(stateDir).prepare(`SELECT count(*) FROM ${table}`).raw().get() as [number])[0];
