import { join } from "node:path";
import { type Logger, MIN_HISTORY_KEY_LENGTH } from "@turnpike/core";
import { Outage } from "../outage.js";
import { addressOf } from "../redis/url.js";
import { EncryptedHistory } from "./encrypted-history.js";
import { RecordCipher } from "./record-cipher.js";
import type { RecordTable } from "./record-table.js";

const MIB = 1024 * 1024;
const DEFAULT_RETENTION_MS = 24 * 3_600_000;
/** Stands for `Infinity`, which neither table can take. */
const LONGEST_RETENTION_MS = 36_500 * 86_400_000;

export interface HistoryStoreOptions {
  /** Secrets of 32 characters or more. The first encrypts, and each of them decrypts. */
  readonly keys: readonly string[];
  /** From a conversation's last turn. Default: 24 hours. */
  readonly retentionMs?: number | undefined;
  /** Default: 4 GiB on disk, and 256 MiB in Redis. */
  readonly maxBytes?: number | undefined;
}

export function checkHistoryKeys(keys: readonly string[]): void {
  if (keys.length > 0 && keys.every((key) => key.length >= MIN_HISTORY_KEY_LENGTH)) return;
  throw new RangeError(
    `The history store needs a key, and each key needs ${MIN_HISTORY_KEY_LENGTH} characters or more.`,
  );
}

/** With Redis, no replica keeps a copy on its own disk, where a deletion through another could not reach it. */
export async function openHistory(
  options: HistoryStoreOptions,
  { stateDir, redisUrl, logger }: { stateDir: string; redisUrl?: string | undefined; logger: Logger },
): Promise<EncryptedHistory> {
  const ciphers = options.keys.map((secret) => new RecordCipher(secret));
  const retentionMs = Math.ceil(Math.min(options.retentionMs ?? DEFAULT_RETENTION_MS, LONGEST_RETENTION_MS));
  const limits = { retentionMs, maxBytes: options.maxBytes ?? (redisUrl ? 256 : 4096) * MIB };
  const path = join(stateDir, "history.db");
  const table: RecordTable = redisUrl
    ? await (await import("./redis-records.js")).RedisRecords.open(redisUrl, limits)
    : new (await import("./sqlite-records.js")).SqliteRecords(path, limits);
  const outage = new Outage(logger, redisUrl ? { redis: addressOf(redisUrl) } : { path }, {
    began:
      "The history store is failing. Conversations go on from memory, and each is saved with its first turn once it is back.",
    ended: "The history store works again.",
  });
  return new EncryptedHistory(table, ciphers, outage);
}
