import { memoryMap, type Owner, type Stores } from "@turnpike/core";
import { queuedLocks } from "./locks.js";
import { OWNER_TTL_MS } from "./owners.js";
import { Replica } from "./replication/replica.js";
import { RunningTotals } from "./usage/running-totals.js";
import { type DailyTotal, Grouping } from "./usage/sums.js";

const MAX_OWNERS = 100_000;
const MAX_DAILY_TOTALS = 100_000;

/**
 * Stores that last as long as the process. They keep the latest 100,000 owners and 100,000 daily usage totals, and no
 * row for a single turn.
 */
export function memoryStores(): Stores {
  const { map, counters } = new Replica();
  const owners = memoryMap<Owner>({ maxEntries: MAX_OWNERS });
  const runningTotals = new RunningTotals();
  const dailyTotals = new Set<DailyTotal>();
  const oldestFirst = dailyTotals.values();
  return {
    map,
    counters,
    owners: {
      put: async (responseId, owner) => owners.set(responseId, owner, OWNER_TTL_MS),
      get: async (responseId) => owners.get(responseId),
      async update(responseId, change) {
        const changed = change(owners.get(responseId));
        if (changed) owners.set(responseId, changed, OWNER_TTL_MS);
      },
    },
    usage: {
      add(row) {
        dailyTotals.add(runningTotals.count(row));
        if (dailyTotals.size > MAX_DAILY_TOTALS) dailyTotals.delete(oldestFirst.next().value as DailyTotal);
      },
      async totals(query) {
        const grouping = new Grouping(query);
        for (const total of dailyTotals) grouping.add(total);
        return grouping.totals();
      },
    },
    locks: queuedLocks(() => () => {}),
    close: async () => {},
  };
}
