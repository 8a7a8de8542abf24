import type { AccountCooldown, Reason, TurnFailure } from "@turnpike/core";

const SECOND = 1000;
const MINUTE = 60 * SECOND;

export interface CooldownRule {
  readonly state: AccountCooldown["state"];
  /** Its length where the upstream names none. It doubles with each repeat, up to `maxMs`. */
  readonly firstMs: number;
  readonly maxMs: number;
}

export interface FailureCost {
  /** When the same turn may use the account again. */
  readonly retry: "next round" | "after cooldown" | "never";
  /** A refusal that is about the account uses up none of the turn's `maxSends`. */
  readonly isFree?: true;
  readonly cooldown?: CooldownRule;
}

const COOLING: CooldownRule = { state: "cooling", firstMs: 20 * SECOND, maxMs: 5 * MINUTE };
const FAULT: FailureCost = { retry: "next round", cooldown: COOLING };
const BLAMELESS: FailureCost = { retry: "next round" };
const CANNOT_SERVE: FailureCost = { retry: "never", isFree: true };
const REFUSED: FailureCost = { retry: "never" };

function outOfUse(state: CooldownRule["state"], firstMs: number, maxMs: number): FailureCost {
  return { retry: "after cooldown", isFree: true, cooldown: { state, firstMs, maxMs } };
}

const COSTS: Partial<Record<Reason, FailureCost>> = {
  broken: FAULT,
  timeout: FAULT,
  protocol: FAULT,
  server_error: FAULT,
  overloaded: { ...FAULT, cooldown: { ...COOLING, firstMs: 5 * SECOND } },

  rate_limited: outOfUse("rate_limited", SECOND, 5 * MINUTE),
  spent: outOfUse("spent", 5 * MINUTE, 60 * MINUTE),
  no_credit: outOfUse("spent", 60 * MINUTE, 60 * MINUTE),
  unauthorized: outOfUse("disabled", MINUTE, 30 * MINUTE),
  deactivated: outOfUse("disabled", MINUTE, 30 * MINUTE),

  forbidden: { ...CANNOT_SERVE, cooldown: COOLING },
  model_unsupported: { ...CANNOT_SERVE, cooldown: { state: "cooling", firstMs: 30 * MINUTE, maxMs: 30 * MINUTE } },
  no_endpoint: CANNOT_SERVE,
  missing_scope: CANNOT_SERVE,
  exceeds_limit: CANNOT_SERVE,
  no_capacity: CANNOT_SERVE,
};

/** What a failure costs the turn and the account. One that is not the account's or its upstream's starts no cooldown. */
export function costOf(failure: TurnFailure): FailureCost {
  const { blame, reason } = failure;
  if (othersMayAccept(failure)) return CANNOT_SERVE;
  if (blame === "client" || reason === "route_refused") return REFUSED;
  if (blame === "route" || blame === "gateway") return BLAMELESS;
  return COSTS[reason] ?? BLAMELESS;
}

/** The request needs ciphertext, a file, a tool or the like that this account lacks, and another may have. */
export function othersMayAccept({ reason }: TurnFailure): boolean {
  return reason === "rejected_reasoning" || reason === "unknown_reference" || reason === "unsupported_feature";
}
