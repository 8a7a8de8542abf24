import { type Account, type Turn, TurnFailure } from "@turnpike/core";
import { type Availability, healthiest, isEligible } from "./availability.js";
import { type NoAccount, whyNoAccount } from "./no-account.js";
import { byPriorityQuotaAndLoad, type SelectionStrategy } from "./selection-strategy.js";

export interface Choices {
  readonly accounts: readonly Account[];
  /** The account that holds the turn's parent, or else the one that its session used last. */
  readonly own: Account | undefined;
  readonly strategy: SelectionStrategy | undefined;
  readonly standingOf: (account: Account) => Availability;
}

/** The turn's own account while it will do, else the strategy's choice among the healthiest that have not been tried. */
export function chooseAccount(turn: Turn, choices: Choices, now: number): Account | NoAccount {
  const { accounts, own, strategy = byPriorityQuotaAndLoad, standingOf } = choices;
  const isUntried = (account: Account): boolean => !turn.excluded?.has(account.id);
  if (own && isUntried(own) && isEligible(own, turn) && standingOf(own).state === "ready") return own;

  const isPinned = turn.continuation?.isPinned();
  const eligible = accounts
    .filter((account) => (!isPinned || account === own) && isEligible(account, turn))
    .map(standingOf);
  const untried = turn.excluded ? eligible.filter(({ account }) => isUntried(account)) : eligible;
  // Without its history, a follow-up is better off on a resting or cooling account than on one that lacks its parent.
  const needsOwn = turn.continuation !== undefined && turn.continuation.inFull() === undefined;
  if (own && needsOwn && healthiest(untried.filter(({ account }) => account === own)).length > 0) return own;
  const candidates = healthiest(untried);
  const [first, second] = candidates;
  if (!first) return whyNoAccount(turn, eligible, untried, now);
  if (!second) return first.account;
  // In recovery the session's own account is merely the one that failed last.
  if (own && !turn.excluded && candidates.some(({ account }) => account === own)) return own;
  const chosen = strategy(candidates, turn);
  if (candidates.some(({ account }) => account === chosen?.account)) return chosen.account;
  throw new TurnFailure({
    blame: "gateway",
    phase: "admission",
    message: "The selection strategy chose none of its candidates.",
  });
}
