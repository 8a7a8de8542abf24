import type { UsageQuery } from "@turnpike/core";
import type { TotalsTable } from "../sqlite/totals-table.js";
import type { TotalsExchange } from "../usage/daily-usage.js";
import { coversDay, type DailyTotal, keyOf } from "../usage/sums.js";
import type { RedisConnection } from "./connection.js";
import type { Reconnector } from "./reconnector.js";
import { PREFIX } from "./scripts.js";
import { WriteBatcher } from "./write-batcher.js";

/** How many turns each bucket holds. A bucket is one origin's totals for one day, so more turns means a newer copy. */
const INDEX_KEY = `${PREFIX}usage-index`;

const bucketOf = ({ day, origin }: DailyTotal): string => `${day}:${origin}`;
const bucketKey = (bucket: string): string => `${PREFIX}usage:${bucket}`;

/** Daily usage totals in Redis. Each replica copies the others' to its own disk, and can restore them from there. */
export class SharedTotals implements TotalsExchange {
  readonly writes: WriteBatcher<DailyTotal>;
  readonly #reconnector: Reconnector;
  readonly #table: TotalsTable;
  /** For each day, how many turns Redis held when it was last compared on this connection. */
  readonly #compared = new WeakMap<RedisConnection, Map<string, number>>();

  constructor(reconnector: Reconnector, table: TotalsTable) {
    this.#reconnector = reconnector;
    this.#table = table;
    this.writes = new WriteBatcher(reconnector, write);
  }

  send(total: DailyTotal): void {
    this.writes.add(keyOf(total), total);
  }

  async fetch(query?: UsageQuery): Promise<void> {
    await this.#reconnector.attempt((connection) => this.catchUp(connection, query));
  }

  /** Exchanges what either side lacks, for the days of a query or for all. */
  async catchUp(connection: RedisConnection, query: UsageQuery = { by: [] }): Promise<void> {
    const days = new Map(this.#table.days().map((day) => [day, new Map<string, number>()]));
    for (const [bucket, turns] of Object.entries(await connection.call((redis) => redis.hgetall(INDEX_KEY)))) {
      const day = bucket.slice(0, bucket.indexOf(":"));
      days.set(day, (days.get(day) ?? new Map()).set(bucket, Number(turns)));
    }
    const compared = this.#compared.get(connection) ?? new Map<string, number>();
    this.#compared.set(connection, compared);
    for (const [day, buckets] of days) {
      const turns = [...buckets.values()].reduce((sum, count) => sum + count, 0);
      if (!coversDay(query, day) || compared.get(day) === turns) continue;
      await this.#exchange(connection, day, buckets);
      compared.set(day, turns);
    }
  }

  async #exchange(connection: RedisConnection, day: string, shared: ReadonlyMap<string, number>): Promise<void> {
    const totals = await this.#table.ofDay(day);
    const local = new Map<string, number>();
    for (const total of totals) local.set(bucketOf(total), (local.get(bucketOf(total)) ?? 0) + total.turns);
    const differs = (bucket: string): boolean => local.get(bucket) !== shared.get(bucket);

    const offered = totals.filter((total) => differs(bucketOf(total)));
    await this.writes.sendNow(connection, offered);
    for (const bucket of [...shared.keys()].filter(differs)) {
      await connection.scan<DailyTotal>(bucketKey(bucket), (total) => this.#table.merge(total));
    }
    await this.#table.flush();
  }
}

function write(connection: RedisConnection, totals: readonly DailyTotal[]): Promise<unknown> {
  return connection.script(
    "mergeTotals",
    [INDEX_KEY, ...totals.map((total) => bucketKey(bucketOf(total)))],
    totals.flatMap((total) => [bucketOf(total), keyOf(total), total.turns, JSON.stringify(total)]),
  );
}
