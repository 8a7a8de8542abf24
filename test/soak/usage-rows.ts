import { join } from "node:path";
import Database from "libsql";
import type { Entry } from "./ledger.js";

interface Row {
  readonly id: string;
  readonly client: string;
  readonly outcome: string;
  readonly output_tokens: number;
}

/** Reads the rows of a gateway that has stopped, and lists where they differ from one row a turn. */
export function checkUsageRows(
  dir: string,
  entries: readonly Entry[],
  ignoredClientId: string,
): { rows: number; violations: string[] } {
  const database = new Database(join(dir, "state/state.db"));
  const query = database.prepare("SELECT id, client, outcome, output_tokens FROM turns WHERE client != ?");
  const rows = query.all(ignoredClientId) as Row[];
  database.close();

  const balance = new Map<string, number>();
  const add = (key: string, amount: number): void => void balance.set(key, (balance.get(key) ?? 0) + amount);
  const left = new Set(entries.filter(({ outcome }) => outcome === "left").map(({ serial }) => serial));
  for (const { clientId, serial, outcome } of entries) {
    add(`turns of ${clientId}`, -1);
    if (outcome === "completed") add(`turn ${serial} of ${clientId}`, -1);
  }
  for (const { client, outcome, output_tokens: serial } of rows) {
    add(`turns of ${client}`, 1);
    // A turn may complete although its client has stopped listening.
    if (outcome === "completed" && !left.delete(serial)) add(`turn ${serial} of ${client}`, 1);
  }
  add("repeated ids", rows.length - new Set(rows.map(({ id }) => id)).size);
  const wrong = [...balance].filter(([, surplus]) => surplus !== 0);
  return {
    rows: rows.length,
    violations: wrong.map(([key, surplus]) => `5: ${surplus} usage rows too many for ${key}`),
  };
}
