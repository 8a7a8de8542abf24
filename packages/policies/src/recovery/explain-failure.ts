import type { Attempt, Turn, TurnFailure } from "@turnpike/core";

/** The failure that ends a turn's recovery, as the client is to get it: what it means for the turn, and each attempt's cause. */
export function explainFailure(failure: TurnFailure, turn: Turn): TurnFailure {
  const causes = turn.record.attempts.filter((attempt) => attempt.failure).map(describe);
  const lead = failure.accountId === undefined ? failure.message : `Account "${failure.accountId}": ${failure.message}`;
  const isOnlyCause = causes.length === 0 || (causes.length === 1 && failure.accountId !== undefined);
  const message = isOnlyCause ? lead : `${lead} Attempts: ${causes.join("; ")}.`;
  return failure.with({ message, reason: isWorthAskingAgain(failure, turn) ? "unavailable" : failure.reason });
}

function describe({ accountId, transport, failure }: Attempt): string {
  const where = [accountId, transport && `over ${transport}`].filter(Boolean).join(" ");
  return [`${where || "upstream"}:`, failure?.reason, failure?.status].filter(Boolean).join(" ");
}

function isWorthAskingAgain({ reason, accountId }: TurnFailure, { continuation, record }: Turn): boolean {
  if (record.committed || accountId === undefined) return false;
  if (reason === "model_unsupported") {
    // An account whose last failure was a passing one may still have the model.
    const latest = new Map(record.attempts.map((attempt) => [attempt.accountId, attempt.failure]));
    return [...latest.values()].some((failure) => failure && failure.blame !== "account");
  }
  const isSpent = reason === "spent" || reason === "no_credit";
  if (continuation?.isPinned()) return !isSpent && reason !== "rate_limited";
  // The sends ran out on one spent account. Only the pool may say that all are, since Codex stops on that.
  return isSpent;
}
