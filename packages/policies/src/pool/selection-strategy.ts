import type { Account, Turn } from "@turnpike/core";

/** An account that can take the turn now. */
export interface Candidate {
  readonly account: Account;
  /** Turns that it is carrying in this process. */
  readonly inFlight: number;
  /** Of its fullest limit, or 0 when it has reported none. */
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
