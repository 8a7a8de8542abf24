import { onTestFinished, vi } from "vitest";

/**
 * Until the test ends, the global timers and clocks move a millisecond for each turn of the event loop that finds one
 * gone by. Time in which a busy machine holds this process up is thus not counted, and cannot trip a short timeout.
 * Call it before starting the gateway and the mock. It does nothing for another process.
 */
export function useSteadyClock(): void {
  vi.useFakeTimers({
    toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval", "Date", "performance"],
    shouldAdvanceTime: true,
    advanceTimeDelta: 1,
    shouldClearNativeTimers: true,
  });
  onTestFinished(() => void vi.useRealTimers());
}
