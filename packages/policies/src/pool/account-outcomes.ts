import type { AccountStatus, TurnFailure } from "@turnpike/core";
import { costOf } from "../recovery/failure-costs.js";
import type { Scope } from "./scope.js";

/** Failures that are further apart than this are not one outage. */
const MAX_GAP_MS = 2 * 60_000;

/** How one account's latest tries in this process have ended. */
export class AccountOutcomes {
  lastSuccessAt: number | undefined;
  lastFailure: AccountStatus["lastFailure"];
  /** Of the last turn that ran a model. */
  lastServed: Scope | undefined;
  credentialsRefused = false;
  #outage: { readonly beganAt: number; readonly lastFailedAt: number } | undefined;

  /** How long every try has been failing with a fault that should pass, or 0. */
  get failingMs(): number {
    if (!this.#outage) return 0;
    const now = performance.now();
    return now - this.#outage.lastFailedAt > MAX_GAP_MS ? 0 : now - this.#outage.beganAt;
  }

  noteSuccess(): void {
    this.lastSuccessAt = Date.now();
    this.credentialsRefused = false;
    this.#outage = undefined;
  }

  noteFailure(failure: TurnFailure, { model }: Scope): void {
    const { blame, reason, status } = failure;
    if (blame === "client" || blame === "gateway") return;
    this.lastFailure = { at: Date.now(), reason, status, model };
    const { retry, cooldown } = costOf(failure);
    if (cooldown?.state === "disabled") this.credentialsRefused = true;
    const now = performance.now();
    if (retry === "next round") this.#outage = { beganAt: now - this.failingMs, lastFailedAt: now };
  }
}
