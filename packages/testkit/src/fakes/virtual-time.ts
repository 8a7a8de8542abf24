import FakeTimers from "@sinonjs/fake-timers";

export interface VirtualTime {
  /** Moves the clock on, running the timers that fall due and the promises between them. `0` only settles promises. */
  advance(ms: number): Promise<void>;
  /** Timers that have neither run nor been cleared. After a turn has ended, any is a leak. */
  readonly pendingTimers: number;
}

/**
 * Runs `test` with the global timers, `Date` and `performance` standing still, under any test runner, and puts them back
 * afterwards. The clock belongs to the whole process, so do not run other tests or real sockets alongside.
 *
 * @example await withVirtualTime(async (time) => { const turn = watch(handler(turnFor())); await time.advance(60_000); });
 */
export async function withVirtualTime<Result>(test: (time: VirtualTime) => Result | Promise<Result>): Promise<Result> {
  const clock = FakeTimers.install({
    now: Date.now(),
    toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date", "performance"],
    shouldClearNativeTimers: true,
  });
  try {
    return await test({
      advance: async (ms) => void (await clock.tickAsync(ms)),
      get pendingTimers(): number {
        return clock.countTimers();
      },
    });
  } finally {
    clock.uninstall();
  }
}
