import { memoryMap, type Owner, type Stores, type TurnSummary } from "@turnpike/core";
import type { Clock } from "./clock.js";

/** Stores in memory. The owner store answers after `delayMs`. */
export function simulatedStores(clock: Clock, delayMs: number, addRow: (row: TurnSummary) => void): Stores {
  const owners = new Map<string, Owner>();
  const counts = new Map<string, number>();
  const get = (key: string): number => counts.get(key) ?? 0;
  return {
    map: () => memoryMap(),
    counters: { get, add: (key, amount) => void counts.set(key, get(key) + amount) },
    owners: {
      put: (id, owner) => clock.later(delayMs, () => void owners.set(id, owner)),
      get: (id) => clock.later(delayMs, () => owners.get(id)),
      update: (id, change) =>
        clock.later(delayMs, () => {
          const changed = change(owners.get(id));
          if (changed) owners.set(id, changed);
        }),
    },
    usage: { add: addRow, totals: async () => [] },
    locks: { run: (_name, work) => work() },
    close: async () => {},
  };
}
