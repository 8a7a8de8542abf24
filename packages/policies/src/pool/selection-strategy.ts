import { type Account, type Turn, TurnFailure } from "@turnpike/core";

/** An account that can take the turn now. */
export interface Candidate {
  readonly account: Account;
  /** Turns that it is carrying in this process. */
  readonly inFlight: number;
  /** Of its fullest limit on the turn's model, or 0 when it has reported none. */
  readonly usedPercent: number;
  /** Higher for an account that was chosen more recently. */
  readonly lastChosen: number;
}

/**
 * Picks the account for a turn whose session has none that it can use. It gets at least two candidates, all eligible
 * and equally healthy, and returns one of them.
 */
export type SelectionStrategy = (candidates: readonly Candidate[], turn: Turn) => Candidate;

/** Lowest priority, then most quota left (in whole percent), then least load, then longest unused. */
export const byPriorityQuotaAndLoad: SelectionStrategy = (candidates) =>
  candidates.reduce((best, other) => {
    const order =
      other.account.priority - best.account.priority ||
      Math.floor(other.usedPercent) - Math.floor(best.usedPercent) ||
      other.inFlight - best.inFlight ||
      other.lastChosen - best.lastChosen;
    return order < 0 ? other : best;
  });

/** Asks the strategy. Where a priority has accounts that the turn prefers, its other accounts are not offered. */
export function choose(
  all: readonly Candidate[],
  turn: Turn,
  strategy: SelectionStrategy = byPriorityQuotaAndLoad,
): Candidate {
  const prefer = turn.placement?.prefer;
  const candidates = prefer ? preferred(all, prefer) : all;
  const chosen = candidates.length > 1 ? strategy(candidates, turn) : candidates[0];
  if (chosen && candidates.some(({ account }) => account === chosen.account)) return chosen;
  const message = "The selection strategy chose none of its candidates.";
  throw new TurnFailure({ blame: "gateway", phase: "admission", message });
}

function preferred(candidates: readonly Candidate[], prefer: (account: Account) => boolean): Candidate[] {
  const priorities = new Set(
    candidates.filter(({ account }) => prefer(account)).map(({ account }) => account.priority),
  );
  return candidates.filter(({ account }) => prefer(account) || !priorities.has(account.priority));
}
