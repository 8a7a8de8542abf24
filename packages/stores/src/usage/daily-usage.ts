import type { UsageQuery, UsageStore } from "@turnpike/core";
import type { LocalState } from "../sqlite/local-state.js";
import { RunningTotals } from "./running-totals.js";
import type { DailyTotal } from "./sums.js";

const HAND_OVER_AFTER_MS = 100;
const LONE_SURROGATE = /\p{Surrogate}/u;

/** Where other replicas' totals are. */
export interface TotalsExchange {
  send(total: DailyTotal): void;
  /** Brings the local totals up to date, as far as that is possible now. It never rejects. */
  fetch(query: UsageQuery): Promise<void>;
}

/** Queues each turn's row and counts it. The totals that changed are handed to the disk and to Redis in batches. */
export function dailyUsage(
  { turns, totals }: LocalState,
  exchange?: TotalsExchange,
): UsageStore & { handOver(): void } {
  const runningTotals = new RunningTotals();
  const changed = new Set<DailyTotal>();

  function handOver(): void {
    for (const running of changed) {
      const total = { ...running };
      totals.merge(total);
      exchange?.send(total);
    }
    changed.clear();
  }

  return {
    handOver,
    add(row) {
      // A name cut in mid-character is not valid UTF-8, and SQLite could not give it back.
      const turn = LONE_SURROGATE.test(row.model) ? { ...row, model: Buffer.from(row.model).toString() } : row;
      if (changed.size === 0) setTimeout(handOver, HAND_OVER_AFTER_MS).unref();
      changed.add(runningTotals.count(turn));
      turns.add(turn);
    },
    async totals(query) {
      handOver();
      await exchange?.fetch(query);
      return totals.totals(query);
    },
  };
}
