import { type Account, hasInput, type Reason, refusal, type Turn, TurnFailure } from "@turnpike/core";
import type { Cooldown } from "./account-health.js";
import { type Availability, healthiest } from "./availability.js";

/** A longer rate limit is answered with 429, so that the client can decide. */
const MAX_RATE_LIMIT_WAIT_MS = 10_000;

/** What a turn gets when no account can take it now. With `waitMs`, waiting may help, and `failure` is for when it does not. */
export interface NoAccount {
  readonly failure: () => TurnFailure;
  readonly waitMs?: number;
}

/** Says why none of the `eligible` accounts takes the turn, given that none of the `untried` ones can. */
export function whyNoAccount(
  turn: Turn,
  eligible: readonly Availability[],
  untried: readonly Availability[],
  now: number,
): NoAccount {
  const waitMsFor = ({ state, hold }: Availability): number => {
    if (state === "full") return MAX_RATE_LIMIT_WAIT_MS;
    return hold && state === "rate_limited" ? hold.until - now : Number.POSITIVE_INFINITY;
  };
  const soonestMs = (standings: readonly Availability[]): number => Math.min(...standings.map(waitMsFor));
  // An account that only named a time to come back at is worth more, once that has come, than a wait for another.
  const isOneBack = healthiest(eligible.filter(({ account }) => answered("rate_limited", account, turn))).length > 0;
  if (soonestMs(untried) <= MAX_RATE_LIMIT_WAIT_MS && !isOneBack) {
    const waitMs = soonestMs(eligible);
    const message = "Every account that can serve this turn is busy or rate-limited.";
    return {
      waitMs,
      failure: () => poolFailure({ reason: "busy", message, retryAfterMs: Math.min(waitMs, 1000) }),
    };
  }
  // An account that lacks the model must not answer for one that may have it and is only rate-limited or spent.
  const isAnyLimited = eligible.some(({ state }) => state === "rate_limited" || state === "spent");
  const hopeful = eligible.filter(({ account }) => !isAnyLimited || !answered("model_unsupported", account, turn));
  if (healthiest(hopeful).length > 0 || soonestMs(hopeful) <= MAX_RATE_LIMIT_WAIT_MS) {
    return {
      failure: () =>
        poolFailure({ reason: "all_tried", message: "Every account that can serve this turn has been tried." }),
    };
  }
  return { failure: () => lastingFailure(turn, hopeful, now) };
}

/** Whether the turn's last try on the account failed for this reason. */
function answered(reason: Reason, { id }: Account, { record }: Turn): boolean {
  return record.attempts.findLast(({ accountId }) => accountId === id)?.failure?.reason === reason;
}

function lastingFailure(turn: Turn, eligible: readonly Availability[], now: number): TurnFailure {
  const isPinned = turn.continuation?.isPinned() === true;
  if (eligible.length === 0 && !isPinned && hasInput(turn.call)) {
    const which = turn.call.kind === "input_tokens" ? "with an API key " : "";
    const message = `No account ${which}that this client may use serves the model "${turn.request.model.slice(0, 128)}".`;
    return refusal(400, "model_not_found", message, "model");
  }
  const earliest = (wanted: Cooldown["state"]): Cooldown | undefined =>
    eligible
      .flatMap(({ state, hold }) => (state === wanted && hold ? [hold] : []))
      .sort((one, other) => one.until - other.until)[0];
  const subject = isPinned ? "The account that holds this conversation" : "Every account that can serve this turn";

  const limited = earliest("rate_limited");
  if (limited) {
    const retryAfterMs = limited.until - now;
    const message = `${subject} is rate-limited. Please try again in ${Math.ceil(retryAfterMs / 1000)}s.`;
    return poolFailure({ reason: "rate_limited", message, retryAfterMs });
  }
  const spent = earliest("spent");
  if (spent) {
    const message = `${subject} has reached its usage limit, until ${new Date(spent.until).toISOString()} at the earliest.`;
    return poolFailure({ reason: "spent", message, resetsAt: spent.until });
  }
  const disabled = earliest("disabled");
  const states = eligible
    .slice(0, 8)
    .map(({ account, state, hold }) => `"${account.id}" is ${state}${hold ? ` (${hold.cause})` : ""}`);
  const message = `${subject} is out of use${states.length > 0 ? `: ${states.join(", ")}` : ""}.`;
  return poolFailure({ reason: disabled && !isPinned ? disabled.cause : "unavailable", message, retryAfterMs: 5000 });
}

function poolFailure(facts: Pick<TurnFailure, "reason" | "message" | "retryAfterMs" | "resetsAt">): TurnFailure {
  return new TurnFailure({ blame: "account", phase: "admission", ...facts });
}
