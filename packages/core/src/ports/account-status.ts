import type { Reason } from "../failure/turn-failure.js";
import type { QuotaWindow } from "./account.js";

/**
 * - `ready`: takes turns.
 * - `cooling` (after a passing fault) and `resting` (near its quota): goes last, but is still used.
 * - `rate_limited`, `spent` and `disabled` (by the upstream's word): left out for a time.
 * - `paused` (by an operator) and `off` (in the config): left out until someone says otherwise.
 */
export type AccountState = "ready" | "cooling" | "resting" | "rate_limited" | "spent" | "disabled" | "paused" | "off";

/** A time for which an account, or one model and service tier on it, goes last or is left out. */
export interface AccountCooldown {
  readonly state: Extract<AccountState, "cooling" | "rate_limited" | "spent" | "disabled">;
  readonly cause: Reason;
  /** Unix milliseconds. */
  readonly until: number;
  /** Not set when the cooldown is on the whole account. */
  readonly model?: string | undefined;
  /** Not set for the standard service tier. */
  readonly tier?: string | undefined;
}

/** Cooldowns, quota and pauses are shared by replicas. The rest is what this process has seen. */
export interface AccountStatus {
  readonly id: string;
  readonly kind: string;
  readonly priority: number;
  /** A cooldown on one model shows here unless the account's last success was with another. */
  readonly state: AccountState;
  readonly cause: Reason | undefined;
  /** When the state is expected to end, in Unix milliseconds. A pause has no end. */
  readonly until: number | undefined;
  readonly inFlight: number;
  readonly quota: readonly QuotaWindow[];
  /** Models whose own limit is spent, while the others still run. */
  readonly spentModels: readonly { readonly model: string; readonly until: number }[];
  readonly cooldowns: readonly AccountCooldown[];
  /** Unix milliseconds. */
  readonly lastSuccessAt: number | undefined;
  /** The last that was neither a client's fault nor the gateway's. `status` is the upstream's. */
  readonly lastFailure:
    | { readonly at: number; readonly reason: Reason; readonly status: number | undefined; readonly model: string }
    | undefined;
  /** False from a failed connection on its route until that route answers again. */
  readonly reachable: boolean;
  /** True from when the upstream refuses its key or login until a call has worked, however long ago the cooldown ended. */
  readonly credentialsRefused: boolean;
}

/** What an operator can see of the pool, and do to it. The two actions return false for an unknown id. */
export interface PoolControl {
  status(): readonly AccountStatus[];
  setPaused(accountId: string, paused: boolean): boolean;
  clearCooldown(accountId: string): boolean;
}
