import type { Account } from "../ports/account.js";
import type { Turn } from "./turn.js";

type AccountTest = (account: Account) => boolean;

/** What a request needs of its account. */
export interface Placement {
  /** No other account can serve it. */
  readonly only?: AccountTest | undefined;
  /**
   * The id of an account that is worth waiting for. The turn goes there even if it is cooling or resting, and waits while
   * it is full or briefly rate-limited. It still moves if the account fails it or stays out of use.
   */
  readonly waitFor?: string | undefined;
  /** Breaks a tie among accounts of the same priority. */
  readonly prefer?: AccountTest | undefined;
}

/**
 * A copy of the turn with these needs added to those that it has. Use it before an account is chosen.
 *
 * @example next(placeTurn(turn, { only: (account) => account.stores }))
 */
export function placeTurn(turn: Turn, { only, waitFor, prefer }: Placement): Turn {
  const old = turn.placement;
  const placement = {
    only: both(old?.only, only),
    waitFor: old?.waitFor ?? waitFor,
    prefer: both(old?.prefer, prefer),
  };
  return { ...turn, placement };
}

function both(one: AccountTest | undefined, other: AccountTest | undefined): AccountTest | undefined {
  return one && other ? (account) => one(account) && other(account) : (one ?? other);
}
