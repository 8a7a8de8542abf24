/** How long after a rate limit has ended its lesson still holds. */
const PACE_MS = 10_000;

/** What one account is carrying in this process. It outlives reloads, as the turns do. */
export class AccountLoad {
  inFlight = 0;
  /** Rises with each choice in the pool, so that equal accounts take turns. */
  lastChosen = 0;
  #pace = Number.POSITIVE_INFINITY;
  #pacedUntil = 0;

  /**
   * Turns that waited out a rate limit would all go at once and meet it again, each time at the cost of a send.
   * So they go only as many at a time as the account was still carrying, and a few more as they succeed.
   */
  isAtPace(now: number): boolean {
    return now < this.#pacedUntil && this.inFlight + 1 > this.#pace;
  }

  noteRateLimit(endsAt: number): void {
    this.#pace = Math.max(1, this.inFlight);
    this.#pacedUntil = endsAt + PACE_MS;
  }

  noteSuccess(): void {
    this.#pace += 1 / this.#pace;
  }
}
