// A selection strategy that shares out running turns in proportion to each account's weight.
import type { Candidate, SelectionStrategy } from "turnpike";

/** An account that is not listed weighs 1. */
export function byWeight(weights: Readonly<Record<string, number>>): SelectionStrategy {
  const loadWithOneMore = ({ account, inFlight }: Candidate): number => (inFlight + 1) / (weights[account.id] ?? 1);
  return (candidates) =>
    candidates.reduce((best, other) => (loadWithOneMore(other) < loadWithOneMore(best) ? other : best));
}
