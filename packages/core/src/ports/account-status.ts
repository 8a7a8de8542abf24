import type { Reason } from "../failure/turn-failure.js";
import type { QuotaWindow } from "./account.js";

/**
 * - `ready`: takes turns.
 * - `cooling` (after a passing fault) and `resting` (near its quota): goes last, but is still used.
 * - `rate_limited`, `spent` and `disabled` (by the upstream's word): left out for a time.
 * - `paused` (by an operator) and `off` (in the config): left out until someone says otherwise.
 */
export type AccountState = "ready" | "cooling" | "resting" | "rate_limited" | "spent" | "disabled" | "paused" | "off";

export interface AccountStatus {
  readonly id: string;
  readonly kind: string;
  readonly priority: number;
  readonly state: AccountState;
  readonly cause: Reason | undefined;
  /** When the state is expected to end, in Unix milliseconds. */
  readonly until: number | undefined;
  readonly inFlight: number;
  readonly quota: readonly QuotaWindow[];
  /** Models whose own limit is spent, while the others still run. */
  readonly spentModels: readonly { readonly model: string; readonly until: number }[];
}

/** What an operator can see of the pool, and do to it. The two actions return false for an unknown id. */
export interface PoolControl {
  status(): readonly AccountStatus[];
  setPaused(accountId: string, paused: boolean): boolean;
  clearCooldown(accountId: string): boolean;
}
