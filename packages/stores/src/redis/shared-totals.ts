import type { UsageQuery } from "@turnpike/core";
import type { TotalsTable } from "../sqlite/totals-table.js";
import type { TotalsExchange } from "../usage/daily-usage.js";
import { coversDay, type DailyTotal, keyOf } from "../usage/sums.js";
import type { Connection } from "./connection.js";
import type { Link } from "./link.js";
import { Outbox } from "./outbox.js";
import { PREFIX } from "./scripts.js";

/** How many turns each sheet holds. A sheet is one origin's totals for one day, so more turns means a newer copy. */
const INDEX_KEY = `${PREFIX}usage-index`;

const sheetOf = ({ day, origin }: DailyTotal): string => `${day}:${origin}`;
const sheetKey = (sheet: string): string => `${PREFIX}usage:${sheet}`;

/** Daily usage totals in Redis. Each replica copies the others' to its own disk, and can restore them from there. */
export class SharedTotals implements TotalsExchange {
  readonly outbox: Outbox<DailyTotal>;
  readonly #link: Link;
  readonly #table: TotalsTable;
  /** For each day, how many turns Redis held when it was last compared on this connection. */
  readonly #compared = new WeakMap<Connection, Map<string, number>>();

  constructor(link: Link, table: TotalsTable) {
    this.#link = link;
    this.#table = table;
    this.outbox = new Outbox(link, write);
  }

  send(total: DailyTotal): void {
    this.outbox.add(keyOf(total), total);
  }

  async fetch(query?: UsageQuery): Promise<void> {
    await this.#link.attempt((connection) => this.catchUp(connection, query));
  }

  /** Exchanges what either side lacks, for the days of a query or for all. */
  async catchUp(connection: Connection, query: UsageQuery = { by: [] }): Promise<void> {
    const days = new Map(this.#table.days().map((day) => [day, new Map<string, number>()]));
    for (const [sheet, turns] of Object.entries(await connection.call((redis) => redis.hgetall(INDEX_KEY)))) {
      const day = sheet.slice(0, sheet.indexOf(":"));
      days.set(day, (days.get(day) ?? new Map()).set(sheet, Number(turns)));
    }
    const compared = this.#compared.get(connection) ?? new Map<string, number>();
    this.#compared.set(connection, compared);
    for (const [day, sheets] of days) {
      const turns = [...sheets.values()].reduce((sum, count) => sum + count, 0);
      if (!coversDay(query, day) || compared.get(day) === turns) continue;
      await this.#exchange(connection, day, sheets);
      compared.set(day, turns);
    }
  }

  async #exchange(connection: Connection, day: string, shared: ReadonlyMap<string, number>): Promise<void> {
    const totals = await this.#table.ofDay(day);
    const local = new Map<string, number>();
    for (const total of totals) local.set(sheetOf(total), (local.get(sheetOf(total)) ?? 0) + total.turns);
    const differs = (sheet: string): boolean => local.get(sheet) !== shared.get(sheet);

    const offered = totals.filter((total) => differs(sheetOf(total)));
    await this.outbox.sendNow(connection, offered);
    for (const sheet of [...shared.keys()].filter(differs)) {
      await connection.scan<DailyTotal>(sheetKey(sheet), (total) => this.#table.merge(total));
    }
    await this.#table.flush();
  }
}

function write(connection: Connection, totals: readonly DailyTotal[]): Promise<unknown> {
  return connection.script(
    "mergeTotals",
    [INDEX_KEY, ...totals.map((total) => sheetKey(sheetOf(total)))],
    totals.flatMap((total) => [sheetOf(total), keyOf(total), total.turns, JSON.stringify(total)]),
  );
}
