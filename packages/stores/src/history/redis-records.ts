import { settleWithin } from "@turnpike/core";
import type { Redis } from "ioredis";
import { createRedisClient } from "../redis/client.js";
import type { Entry, RecordTable, SealedRecord, TableLimits } from "./record-table.js";
import { HISTORY_KEYS, HISTORY_SCRIPTS, type HistoryScript } from "./redis-scripts.js";

const CONNECT_WAIT_MS = 1000;
/** Of a Redis's `maxmemory`. The rest is for keys, budgets and locks, which must never find it full. */
const MAX_SHARE = 1 / 2;

type Argument = string | number | Buffer;

/** The records in Redis, on a connection of their own, so that a large one never delays a lock or a key. */
export class RedisRecords implements RecordTable {
  maxBytes: number;
  readonly #redis: Redis;
  readonly #limits: TableLimits;
  #lastError: Error | undefined;

  private constructor(url: string, limits: TableLimits) {
    this.maxBytes = limits.maxBytes;
    this.#limits = limits;
    this.#redis = createRedisClient(url);
    for (const [name, lua] of HISTORY_SCRIPTS)
      this.#redis.defineCommand(name, { lua, numberOfKeys: HISTORY_KEYS.length });
    this.#redis.on("error", (error) => {
      this.#lastError = error;
    });
  }

  /** Waits a moment for the connection, but opens without it too. */
  static async open(url: string, limits: TableLimits): Promise<RedisRecords> {
    const records = new RedisRecords(url, limits);
    const connected = records.#redis.connect().then(() => records.#readMaxMemory());
    await settleWithin(CONNECT_WAIT_MS, connected).catch(() => {});
    return records;
  }

  async save(records: readonly SealedRecord[]): Promise<boolean[]> {
    const values = records.flatMap(({ key, parentKey, client, names, content }) => [
      key,
      parentKey ?? "-",
      client,
      names.join(" "),
      content,
    ]);
    return (await this.#run<number[]>("saveHistory", values)).map(Boolean);
  }

  locate(names: readonly string[]): Promise<Entry[]> {
    return this.#find("each", names);
  }

  chain(names: readonly string[]): Promise<Entry[]> {
    return this.#find("chain", names);
  }

  read(keys: readonly string[]): Promise<(Buffer | null)[]> {
    return this.#call((redis) => redis.callBuffer("hmget", [HISTORY_KEYS[0] as string, ...keys])) as Promise<Buffer[]>;
  }

  erase(names: readonly string[]): Promise<void> {
    return this.#run("eraseHistory", names);
  }

  async sweep(): Promise<void> {
    await this.#readMaxMemory();
    while (await this.#run("sweepHistory", []));
  }

  close(): void {
    this.#redis.disconnect();
  }

  /** Some hosted services do not tell, and then the configured bound stands. */
  async #readMaxMemory(): Promise<void> {
    const info = await this.#redis.info("memory").catch(() => undefined);
    const maxMemory = Number(/^maxmemory:(\d+)/m.exec(info ?? "")?.[1]) || Number.POSITIVE_INFINITY;
    if (info) this.maxBytes = Math.min(this.#limits.maxBytes, Math.floor(maxMemory * MAX_SHARE));
  }

  async #find(how: "each" | "chain", names: readonly string[]): Promise<Entry[]> {
    const found = await this.#run<string>("findHistory", [how, ...names]);
    return Array.from(found.matchAll(/([^,]+) (\d+)/g), ([, key, bytes]) => [key as string, Number(bytes)]);
  }

  #run<Result>(script: HistoryScript, values: readonly Argument[]): Promise<Result> {
    const all = [...HISTORY_KEYS, Date.now(), this.#limits.retentionMs, this.maxBytes, ...values];
    return this.#call((redis) =>
      (redis as Redis & Record<HistoryScript, (all: Argument[]) => Promise<Result>>)[script](all),
    );
  }

  async #call<Result>(command: (redis: Redis) => Promise<Result>): Promise<Result> {
    if (this.#redis.status !== "ready") throw this.#lastError ?? new Error("Redis is not connected.");
    try {
      return await command(this.#redis);
    } catch (error) {
      // A socket that has gone silent would otherwise be used for good.
      if ((error as Error).name !== "ReplyError") this.#redis.disconnect(true);
      throw error;
    }
  }
}
