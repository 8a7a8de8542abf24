/** Counted in checks and not in milliseconds, so that one stall of the process counts once, however long it was. */
const LONG_WAIT_CHECKS = 2;
const HOPELESS_WAIT_CHECKS = 20;
const RISES_FOR_OVERLOAD = 3;
const RISE_FACTOR = 1.05;

/**
 * Tells overload from a process that is merely busy. Clients that each wait for an answer before they send again, as in
 * a benchmark, keep the backlog level. After a burst or a stall it shrinks. Only under overload does it keep rising.
 */
export class BacklogTrend {
  #peak = 0;
  #rises = 0;

  /** `backlog` counts waiting and running turns. `waitedChecks` is for how many checks the oldest has waited. */
  showsOverload(backlog: number, waitedChecks: number): boolean {
    if (waitedChecks < LONG_WAIT_CHECKS) {
      this.#peak = backlog;
      this.#rises = 0;
    } else if (backlog > this.#peak * RISE_FACTOR) {
      this.#peak = backlog;
      this.#rises++;
    }
    return this.#rises >= RISES_FOR_OVERLOAD || waitedChecks >= HOPELESS_WAIT_CHECKS;
  }
}
