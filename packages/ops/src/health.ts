import type { AccountStatus, Readiness } from "@turnpike/core";
import type { Condition, Health } from "@turnpike/dashboard/api";

const MAX_NAMED_ACCOUNTS = 3;
/** The pool still tries an account that is cooling or unreachable, but all that is known of it is that it failed. */
const SERVING: ReadonlySet<Condition> = new Set(["ready", "resting", "partly_limited", "failing"]);

export interface GatewayFacts {
  readonly accounts: readonly AccountStatus[];
  readonly readiness?: Readiness | undefined;
  readonly overloaded?: boolean | undefined;
}

/** One word for how an account is doing. The dashboard, `turnpike status` and the metrics all show this one. */
export function conditionOf(account: AccountStatus): Condition {
  const { state, reachable, credentialsRefused, cooldowns, lastFailure, lastSuccessAt = 0 } = account;
  if (state !== "ready" && state !== "resting" && state !== "cooling") return state;
  if (!reachable) return "unreachable";
  if (credentialsRefused) return "key_refused";
  if (state !== "ready") return state;
  if (cooldowns.length > 0) return "partly_limited";
  return lastFailure && lastFailure.at > lastSuccessAt ? "failing" : "ready";
}

/** Whether the gateway can serve turns now, and if not, why. */
export function healthOf({ accounts, readiness, overloaded }: GatewayFacts): Health {
  const health = (canServe: boolean, state: Health["state"], summary: string): Health => ({
    canServe,
    state,
    summary,
    now: Date.now(),
  });
  if (readiness?.state === "draining") {
    return health(false, "draining", "The gateway is draining: running turns may finish, and new ones are refused.");
  }
  if (readiness?.state === "loading_keys") {
    return health(false, "loading_keys", readiness.reason ?? "The gateway has not loaded its keys yet.");
  }
  const conditions = accounts.map(conditionOf);
  const trouble = describeTrouble(accounts, conditions);
  if (!conditions.some((condition) => SERVING.has(condition))) {
    return health(false, "no_account", `No account is working. ${trouble}`.trim());
  }
  if (overloaded) return health(true, "overloaded", "The gateway is overloaded, and refuses some new turns.");
  const isWell = conditions.every((condition) => condition === "ready" || condition === "off");
  const ready = conditions.filter((condition) => condition === "ready").length;
  const count = `${ready} of ${accounts.length} ${accounts.length === 1 ? "account is" : "accounts are"} ready.`;
  return health(true, isWell ? "ok" : "degraded", `${count} ${trouble}`.trim());
}

/** Such as "Unreachable: a, b. Paused: c." */
function describeTrouble(accounts: readonly AccountStatus[], conditions: readonly Condition[]): string {
  const kinds = new Set(conditions.filter((condition) => condition !== "ready"));
  const sentences = [...kinds].map((kind) => {
    const ids = accounts.filter((_, index) => conditions[index] === kind).map(({ id }) => id);
    const more = ids.length > MAX_NAMED_ACCOUNTS ? ` and ${ids.length - MAX_NAMED_ACCOUNTS} more` : "";
    const name = kind.charAt(0).toUpperCase() + kind.slice(1).replace("_", " ");
    return `${name}: ${ids.slice(0, MAX_NAMED_ACCOUNTS).join(", ")}${more}.`;
  });
  return sentences.join(" ");
}
