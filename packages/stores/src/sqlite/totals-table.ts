import { setImmediate as nextTick } from "node:timers/promises";
import { SUM_NAMES, type UsageQuery, type UsageTotal } from "@turnpike/core";
import { Backlog } from "../backlog.js";
import { coversDay, type DailyTotal, Grouping, keyOf } from "../usage/sums.js";
import type { Disk } from "./disk.js";

const PAGE_SIZE = 500;
const GROUP = ["origin", "client", "team", "account", "model"] as const;
const FIELDS = ["day", ...GROUP, ...SUM_NAMES] as const;
const COLUMNS = FIELDS.map((field) => field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));

const SAVE = `INSERT INTO daily_totals (${COLUMNS.join()}) VALUES (${COLUMNS.map(() => "?").join()})
  ON CONFLICT DO UPDATE SET ${COLUMNS.slice(-SUM_NAMES.length).map((column) => `${column} = excluded.${column}`)}
  WHERE excluded.turns > turns`;
const PAGE = `SELECT json_group_array(json_object(${FIELDS.map((field, index) => `'${field}', ${COLUMNS[index]}`)}))
  FROM (SELECT * FROM daily_totals WHERE day = ? AND (${GROUP}) > (?, ?, ?, ?, ?) ORDER BY ${GROUP} LIMIT ${PAGE_SIZE})`;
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
      for (const total of await this.ofDay(day)) grouping.add(total);
    }
    return grouping.totals();
  }

  days(): string[] {
    const days = new Set(Array.from(this.#unsaved.items.values(), ({ day }) => day));
    for (let day = this.#disk.read<string>(NEXT_DAY, ""); day; day = this.#disk.read(NEXT_DAY, day)) days.add(day);
    return [...days];
  }

  /** Read in pages, because clients choose model names and so can make a day large. */
  async ofDay(day: string): Promise<DailyTotal[]> {
    // Taken first: a total that is saved meanwhile may land on a page that was already read.
    const unsaved = new Map([...this.#unsaved.items].filter(([, total]) => total.day === day));
    const totals: DailyTotal[] = [];
    for (let after: string[] | undefined = GROUP.map(() => ""); after; await nextTick()) {
      const page: DailyTotal[] = this.#disk.read(PAGE, day, ...after) ?? [];
      for (const saved of page) {
        const key = unsaved.size > 0 ? keyOf(saved) : "";
        if ((unsaved.get(key)?.turns ?? 0) > saved.turns) continue;
        unsaved.delete(key);
        totals.push(saved);
      }
      const last = page[PAGE_SIZE - 1];
      after = last && GROUP.map((field) => last[field]);
    }
    return [...totals, ...unsaved.values()];
  }
}
