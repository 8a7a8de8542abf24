const TICK_MS = 250;
/** A longer gap between two ticks was not load alone. */
const MIN_STALL_MS = 1500;
/** Long enough for a missed ping to show that a socket died while a machine slept. */
const MAX_AFTERMATH_MS = 120_000;

/** The one place that knows whether the process stood still. It ticks only while someone watches. */
export class ProcessStalls {
  #watchers = 0;
  #ticker: NodeJS.Timeout | undefined;
  #tickedAt = 0;
  #tickedAtWallClock = 0;
  #count = 0;
  #aftermathEndsAt = 0;

  /** Starts watching, and returns the number of stalls so far. Each call needs its `unwatch`. */
  watch(): number {
    this.#watchers++;
    if (this.#ticker) this.#lookForStall();
    else {
      this.#noteTime();
      this.#ticker = setInterval(() => this.#tick(), TICK_MS).unref();
    }
    return this.#count;
  }

  readonly unwatch = (): void => {
    this.#watchers--;
  };

  /** Whether the process has just woken from a stall that came after `watch` returned `count`. */
  hasJustWoken(count: number): boolean {
    this.#lookForStall();
    return this.#count > count && performance.now() < this.#aftermathEndsAt;
  }

  #tick(): void {
    this.#lookForStall();
    if (this.#watchers > 0) return;
    clearInterval(this.#ticker);
    this.#ticker = undefined;
  }

  #lookForStall(): void {
    // The monotonic clock stops while a machine sleeps, so only the wall clock shows that. A step of the wall clock
    // looks the same, which is harmless: a stall changes who is blamed for a failure, and never causes one.
    const gapMs = Math.max(performance.now() - this.#tickedAt, Date.now() - this.#tickedAtWallClock);
    this.#noteTime();
    if (gapMs < MIN_STALL_MS) return;
    this.#count++;
    this.#aftermathEndsAt = Math.max(this.#aftermathEndsAt, this.#tickedAt + Math.min(gapMs, MAX_AFTERMATH_MS));
  }

  #noteTime(): void {
    this.#tickedAt = performance.now();
    this.#tickedAtWallClock = Date.now();
  }
}
