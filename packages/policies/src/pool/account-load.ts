import type { AccountCooldown } from "@turnpike/core";
import { covers, type Scope } from "./scope.js";

/** How long concurrency stays reduced after a rate limit ends. */
const PACED_MS = 10_000;

/** What one account is carrying in this process. It outlives reloads, as the turns do. */
export class AccountLoad {
  inFlight = 0;
  /** Rises with each choice in the pool, so that equal accounts take turns. */
  lastChosen = 0;
  #reducedConcurrency = Number.POSITIVE_INFINITY;
  #reducedUntil = 0;
  #rateLimit: AccountCooldown | undefined;

  /**
   * Turns that waited out a rate limit would all go at once and meet it again. So they go only as many at a time as
   * the account was still carrying, and a few more as they succeed.
   */
  isAtReducedConcurrency(scope: Scope): boolean {
    if (!this.#rateLimit || !covers(this.#rateLimit, scope)) return false;
    return this.inFlight + 1 > this.#reducedConcurrency && performance.now() < this.#reducedUntil;
  }

  noteRateLimit(rateLimit: AccountCooldown, lastsMs: number): void {
    this.#rateLimit = rateLimit;
    this.#reducedConcurrency = Math.max(1, this.inFlight);
    this.#reducedUntil = performance.now() + lastsMs + PACED_MS;
  }

  noteSuccess(): void {
    this.#reducedConcurrency += 1 / this.#reducedConcurrency;
  }
}
