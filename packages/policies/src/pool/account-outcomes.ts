import type { AccountStatus, Reason, TurnFailure } from "@turnpike/core";
import { costOf } from "../recovery/failure-costs.js";
import type { Scope } from "./scope.js";

/** Failures that are further apart than this are not one outage. */
const MAX_GAP_MS = 2 * 60_000;
/** A key that has worked is believed to be bad once the upstream has gone on refusing it for this long. */
const STRAY_REFUSALS_MS = 3000;
/** Credit can be bought at any moment, so a refusal for the lack of it is believed for only this long. */
const NO_CREDIT_MS = 10_000;
/** Such as `invalid_api_key` or `token_revoked`. A 401 with any other code may be about the one request. */
const NAMES_CREDENTIALS = /key|token/;

/** How one account's latest tries in this process have ended. */
export class AccountOutcomes {
  lastSuccessAt: number | undefined;
  lastFailure: AccountStatus["lastFailure"];
  /** Of the last turn that ran a model. */
  lastServed: Scope | undefined;
  credentialsRefused = false;
  /** Its credentials worked until a moment ago, so the 401 may be a slip of the upstream's. */
  #mayBeStrayRefusal = false;
  #isRefusalUnexplained = false;
  #firstRefusedAt = 0;
  #noCreditAt = Number.NEGATIVE_INFINITY;
  #outage: { readonly beganAt: number; readonly lastFailedAt: number } | undefined;

  /** How long every try has been failing with a fault that should pass, or 0. */
  get failingMs(): number {
    if (!this.#outage) return 0;
    const now = performance.now();
    return now - this.#outage.lastFailedAt > MAX_GAP_MS ? 0 : now - this.#outage.beganAt;
  }

  /** Whether an account that is out of use for this cause may serve a turn after all. */
  isInDoubt(cause: Reason, hasRefusedThisTurn: boolean): boolean {
    if (cause === "unauthorized") return this.#mayBeStrayRefusal || (this.#isRefusalUnexplained && !hasRefusedThisTurn);
    return cause === "no_credit" && !hasRefusedThisTurn && performance.now() - this.#noCreditAt > NO_CREDIT_MS;
  }

  noteSuccess(): void {
    this.lastSuccessAt = Date.now();
    this.credentialsRefused = false;
    this.#mayBeStrayRefusal = false;
    this.#outage = undefined;
  }

  noteFailure(failure: TurnFailure, { model }: Scope): void {
    const { blame, reason, status, code = "" } = failure;
    if (blame === "client" || blame === "gateway") return;
    this.lastFailure = { at: Date.now(), reason, status, model };
    const { retry, cooldown } = costOf(failure);
    const now = performance.now();
    if (cooldown?.state === "disabled") {
      if (!this.credentialsRefused) this.#firstRefusedAt = now;
      this.credentialsRefused = true;
      const isBrief = this.lastSuccessAt !== undefined && now - this.#firstRefusedAt < STRAY_REFUSALS_MS;
      this.#mayBeStrayRefusal = isBrief && status === 401;
      this.#isRefusalUnexplained = status === 401 && !NAMES_CREDENTIALS.test(code);
    }
    if (reason === "no_credit") this.#noCreditAt = now;
    if (retry === "next round") this.#outage = { beganAt: now - this.failingMs, lastFailedAt: now };
  }
}
