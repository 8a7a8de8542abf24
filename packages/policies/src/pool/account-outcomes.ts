import type { AccountStatus, TurnFailure } from "@turnpike/core";
import { costOf } from "../recovery/failure-costs.js";
import type { Scope } from "./scope.js";

/** Failures that are further apart than this are not one outage. */
const MAX_GAP_MS = 2 * 60_000;
/** A key that has worked is believed to be bad once the upstream has gone on refusing it for this long. */
const STRAY_REFUSALS_MS = 3000;

/** How one account's latest tries in this process have ended. */
export class AccountOutcomes {
  lastSuccessAt: number | undefined;
  lastFailure: AccountStatus["lastFailure"];
  /** Of the last turn that ran a model. */
  lastServed: Scope | undefined;
  credentialsRefused = false;
  /** Its credentials worked until a moment ago, so the 401 may be a slip of the upstream's. */
  mayBeStrayRefusal = false;
  #firstRefusedAt = 0;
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
    this.mayBeStrayRefusal = false;
    this.#outage = undefined;
  }

  noteFailure(failure: TurnFailure, { model }: Scope): void {
    const { blame, reason, status } = failure;
    if (blame === "client" || blame === "gateway") return;
    this.lastFailure = { at: Date.now(), reason, status, model };
    const { retry, cooldown } = costOf(failure);
    const now = performance.now();
    if (cooldown?.state === "disabled") {
      if (!this.credentialsRefused) this.#firstRefusedAt = now;
      this.credentialsRefused = true;
      const isBrief = this.lastSuccessAt !== undefined && now - this.#firstRefusedAt < STRAY_REFUSALS_MS;
      this.mayBeStrayRefusal = isBrief && reason === "unauthorized" && status === 401;
    }
    if (retry === "next round") this.#outage = { beganAt: now - this.failingMs, lastFailedAt: now };
  }
}
