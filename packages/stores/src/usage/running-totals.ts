import { randomUUID } from "node:crypto";
import { NO_SUMS, type TurnSummary } from "@turnpike/core";
import { DAY_MS } from "../replication/entry.js";
import { countTurn, type DailyTotal } from "./sums.js";

const MAX_GROUPS = 20_000;
/** Totals are kept for good, and a refused turn costs its client nothing, whatever model name it makes up. */
const MAX_UNUSED_NAMES_A_DAY = 1000;

/** This process's running daily totals. */
export class RunningTotals {
  #origin = randomUUID();
  readonly #totals = new Map<string, DailyTotal>();
  #unusedNames = { day: "", count: 0 };

  /** Returns the total that the turn went into. It is the same object for as long as that total grows. */
  count(turn: TurnSummary): DailyTotal {
    const { startedAt, clientId: client, team = "", accountId: account = "", model } = turn;
    // With the lengths in it, no name can run into the next.
    const key = `${Math.floor(startedAt / DAY_MS)} ${client.length} ${team.length} ${account.length} ${client}${team}${account}${model}`;
    let total = this.#totals.get(key);
    if (!total) {
      const day = new Date(startedAt).toISOString().slice(0, 10);
      if (model && turn.tokens.total === 0 && !this.#admitUnusedName(day)) return this.count({ ...turn, model: "" });
      if (this.#totals.size >= MAX_GROUPS) this.#startAfresh();
      total = { day, origin: this.#origin, client, team, account, model, ...NO_SUMS };
      this.#totals.set(key, total);
    }
    countTurn(total, turn);
    return total;
  }

  #admitUnusedName(day: string): boolean {
    if (day > this.#unusedNames.day) this.#unusedNames = { day, count: 0 };
    return this.#unusedNames.count++ < MAX_UNUSED_NAMES_A_DAY;
  }

  /** Under a new origin the totals start from zero, as after a restart, so the old ones can leave memory. */
  #startAfresh(): void {
    this.#origin = randomUUID();
    this.#totals.clear();
  }
}
