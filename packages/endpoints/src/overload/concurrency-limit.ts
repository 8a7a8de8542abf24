import type { LoopSample } from "./loop-meter.js";

/** A loop whose iterations take longer than this makes running turns and probes wait noticeably. */
const SLOW_ITERATION_MS = 50;
/** Node accepts one connection in each iteration. If nearly every one brings a new connection, more are waiting. */
const ACCEPT_BOUND_SHARE = 0.8;
const DECREASE_FACTOR = 0.9;
/** A slow loop may not be the turns' doing, so it alone never cuts the limit below this. */
const MIN_LIMIT_WHEN_SLOW = 8;

/**
 * How many turns may run at once in a saturated process. Most of a turn's work comes long after its start, so the limit
 * is found by trial: it falls while the event loop lags, and rises while it does not.
 */
export class ConcurrencyLimit {
  value: number = Number.POSITIVE_INFINITY;
  #iterations = 0;
  #iterationsWithAccept = 0;
  #hasAccepted = false;
  #startingMs = 0;

  noteIteration(): void {
    this.#iterations++;
    if (this.#hasAccepted) this.#iterationsWithAccept++;
    this.#hasAccepted = false;
  }

  noteAccept(): void {
    this.#hasAccepted = true;
  }

  /** Time spent on starting turns is no lag, since it is rationed already. */
  noteStarting(durationMs: number): void {
    this.#startingMs += durationMs;
  }

  adjust({ elapsedMs, idleShare, isSaturated }: LoopSample, running: number): void {
    const isSlow = elapsedMs - this.#startingMs > SLOW_ITERATION_MS * this.#iterations;
    const isAcceptBound = this.#iterationsWithAccept >= ACCEPT_BOUND_SHARE * this.#iterations;
    const lowered = Math.max(isAcceptBound ? 1 : MIN_LIMIT_WHEN_SLOW, Math.floor(running * DECREASE_FACTOR));
    if (isSaturated && (isSlow || isAcceptBound)) this.value = lowered;
    else if (this.value <= 2 * running) this.value += Math.max(1, (this.value * idleShare) / 2);
    this.#iterations = this.#iterationsWithAccept = this.#startingMs = 0;
  }
}
