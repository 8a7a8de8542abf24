import { BATCH_SIZE } from "../backlog.js";
import { purgeTime } from "../purge-time.js";
import type { Disk } from "./disk.js";

const FIRST_PAUSE_MS = 1000;
const STEP_PAUSE_MS = 10;
const IDLE_PAUSE_MS = 60_000;

function deleteExpired(table: string, key: string, time: string): string {
  return `DELETE FROM ${table} WHERE ${key} IN (SELECT ${key} FROM ${table} WHERE ${time} < ? LIMIT ${BATCH_SIZE})`;
}

const DELETIONS = [
  deleteExpired("entries", "seq", "keep_until"),
  deleteExpired("owners", "response_id", "expires_at"),
  deleteExpired("turns", "rowid", "keep_until"),
];

/**
 * Deletes expired rows in steps too small to hold a turn up, and returns how to stop. Each row carries its own expiry,
 * so a command that runs with another retention cannot delete the gateway's rows early.
 */
export function deleteExpiredRows(disk: Disk): () => void {
  function step(): void {
    const deleted = DELETIONS.map((sql) => disk.write(sql, [[purgeTime()]]));
    timer = setTimeout(step, deleted.includes(BATCH_SIZE) ? STEP_PAUSE_MS : IDLE_PAUSE_MS).unref();
  }
  let timer = setTimeout(step, FIRST_PAUSE_MS).unref();
  return () => clearTimeout(timer);
}
