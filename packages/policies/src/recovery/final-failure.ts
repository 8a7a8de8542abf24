import {
  type AccountCooldown,
  type Attempt,
  hasInput,
  isRefusal,
  refusal,
  type Turn,
  TurnFailure,
} from "@turnpike/core";
import type { Availability } from "../pool/availability.js";

const MAX_LISTED_ATTEMPTS = 16;
const MAX_LISTED_ACCOUNTS = 8;

/** The same failure, with its account and each attempt's cause in the message. A refusal keeps its own words. */
export function afterAttempts(failure: TurnFailure, { record, request }: Turn): TurnFailure {
  if (isRefusal(failure)) return failure;
  const causes = record.attempts
    .filter((attempt) => attempt.failure)
    .slice(-MAX_LISTED_ATTEMPTS)
    .map(describe);
  // An alias may have changed the name, so the client cannot know which model is missing.
  const model = failure.reason === "model_unsupported" ? ` It lacks the model "${request.model.slice(0, 128)}".` : "";
  const account = failure.accountId === undefined ? "" : `Account "${failure.accountId}": `;
  const lead = account + failure.message + model;
  const isOnlyCause = causes.length === 0 || (causes.length === 1 && failure.accountId !== undefined);
  return failure.with({ message: isOnlyCause ? lead : `${lead} Attempts: ${causes.join("; ")}.` });
}

/** The turn's wait for an account has run out. */
export function busy(turn: Turn): TurnFailure {
  const message = "Every account that can serve this turn is busy or rate-limited.";
  return poolFailure(turn, { reason: "busy", message, retryAfterMs: 1000 });
}

/** None of these accounts takes the turn. The one that will be back first says when to try again. */
export function noAccount(turn: Turn, accounts: readonly Availability[]): TurnFailure {
  const isPinned = turn.continuation?.isPinned() === true;
  if (accounts.length === 0 && !isPinned && hasInput(turn.call)) {
    const which = turn.call.kind === "input_tokens" ? "with an API key " : "";
    const message = `No account ${which}that this client may use serves the model "${turn.request.model.slice(0, 128)}".`;
    return refusal(400, "model_not_found", message, "model");
  }
  const firstBack = (wanted: AccountCooldown["state"]): Availability | undefined =>
    accounts.filter(({ state }) => state === wanted).sort((one, other) => one.cooldownMs - other.cooldownMs)[0];
  const subject = isPinned ? "The account that holds this conversation" : "Every account that can serve this turn";

  const retryAfterMs = firstBack("rate_limited")?.cooldownMs;
  if (retryAfterMs !== undefined) {
    const message = `${subject} is rate-limited. Please try again in ${Math.ceil(retryAfterMs / 1000) || 1}s.`;
    return poolFailure(turn, { reason: "rate_limited", message, retryAfterMs });
  }
  // Codex stops on a usage limit, so it is told of one only when no account is left that it could try.
  const isAnyLeft = accounts.some(({ state }) => ["ready", "resting", "cooling", "full"].includes(state));
  const resetsAt = firstBack("spent")?.cooldown?.until;
  if (resetsAt !== undefined && !isAnyLeft) {
    const message = `${subject} has reached its usage limit, until ${new Date(resetsAt).toISOString()} at the earliest.`;
    return poolFailure(turn, { reason: "spent", message, resetsAt });
  }
  if (isAnyLeft) return poolFailure(turn, { reason: "unavailable", message: "The turn has run out of tries." });

  const states = accounts
    .slice(0, MAX_LISTED_ACCOUNTS)
    .map(({ account, state, cooldown }) => `"${account.id}" is ${state}${cooldown ? ` (${cooldown.cause})` : ""}`);
  const message = `${subject} is out of use${states.length > 0 ? `: ${states.join(", ")}` : ""}.`;
  const cause = isPinned ? undefined : firstBack("disabled")?.cooldown?.cause;
  return poolFailure(turn, { reason: cause ?? "unavailable", message, retryAfterMs: 5000 });
}

function poolFailure(
  turn: Turn,
  facts: Pick<TurnFailure, "reason" | "message" | "retryAfterMs" | "resetsAt">,
): TurnFailure {
  return afterAttempts(new TurnFailure({ blame: "account", phase: "admission", ...facts }), turn);
}

function describe({ accountId, transport, failure }: Attempt): string {
  const where = [accountId, transport && `over ${transport}`].filter(Boolean).join(" ");
  return [`${where || "upstream"}:`, failure?.reason, failure?.status].filter(Boolean).join(" ");
}
