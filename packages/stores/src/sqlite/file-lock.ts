import { createHash } from "node:crypto";
import { join } from "node:path";
import type { TryLock } from "../locks.js";
import { isBusy, openPrivate } from "./connect.js";

/**
 * A lock is an open write transaction on an empty database. The operating system frees it when its holder dies and
 * never before, so it needs no expiry.
 */
export function fileLock(folder: string): TryLock {
  return (name) => {
    const connection = openPrivate(join(folder, createHash("sha256").update(name).digest("hex")));
    try {
      connection.exec("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE");
      return () => void connection.close();
    } catch (error) {
      connection.close();
      if (isBusy(error)) return undefined;
      throw error;
    }
  };
}
