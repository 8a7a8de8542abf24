import { setImmediate as nextTick } from "node:timers/promises";
import type { UsageQuery, UsageTotal } from "@turnpike/core";
import { Backlog } from "../backlog.js";
import { coversDay, type DailyTotal, Grouping, keyOf, SUM_NAMES } from "../usage/sums.js";
import type { Disk } from "./disk.js";

const FIELDS = ["day", "origin", "client", "team", "account", "model", ...SUM_NAMES] as const;
const COLUMNS = FIELDS.map((field) => field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));

const SAVE = `INSERT INTO daily_totals (${COLUMNS.join()}) VALUES (${COLUMNS.map(() => "?").join()})
  ON CONFLICT DO UPDATE SET ${COLUMNS.slice(-SUM_NAMES.length).map((column) => `${column} = excluded.${column}`)}
  WHERE excluded.turns > turns`;
const OF_DAY = `SELECT json_group_array(json_object(${FIELDS.map((field, index) => `'${field}', ${COLUMNS[index]}`)}))
  FROM daily_totals WHERE day = ?`;
const NEXT_DAY = "SELECT json_quote(min(day)) FROM daily_totals WHERE day > ?";

/** Daily usage totals on disk. Reading them takes in those that are not saved yet. */
export class TotalsTable {
  readonly #disk: Disk;
  readonly #unsaved = new Backlog<DailyTotal>();

  constructor(disk: Disk) {
    this.#disk = disk;
  }

  /** A total that is older than the one held changes nothing. */
  merge(total: DailyTotal): void {
    const key = keyOf(total);
    if (total.turns > (this.#unsaved.items.get(key)?.turns ?? 0)) this.#unsaved.add(key, total);
  }

  flush(): Promise<boolean> {
    return this.#unsaved.drain((totals) => {
      const rows = totals.map((total) => FIELDS.map((field) => total[field]));
      return this.#disk.write(SAVE, rows) !== undefined;
    });
  }

  async totals(query: UsageQuery): Promise<UsageTotal[]> {
    const grouping = new Grouping(query);
    for (const day of this.days().filter((day) => coversDay(query, day))) {
      for (const total of this.ofDay(day)) grouping.add(total);
      await nextTick();
    }
    return grouping.totals();
  }

  days(): string[] {
    const days = new Set(Array.from(this.#unsaved.items.values(), ({ day }) => day));
    for (let day = this.#disk.read<string>(NEXT_DAY, ""); day; day = this.#disk.read(NEXT_DAY, day)) days.add(day);
    return [...days];
  }

  ofDay(day: string): DailyTotal[] {
    const saved = this.#disk.read<DailyTotal[]>(OF_DAY, day) ?? [];
    const unsaved = [...this.#unsaved.items].filter(([, total]) => total.day === day);
    if (unsaved.length === 0) return saved;
    const latest = new Map(saved.map((total) => [keyOf(total), total]));
    for (const [key, total] of unsaved) if (total.turns > (latest.get(key)?.turns ?? 0)) latest.set(key, total);
    return [...latest.values()];
  }
}
