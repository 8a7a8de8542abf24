import { waitFor } from "@turnpike/testkit";
import { afterEach, beforeEach, vi } from "vitest";

export const MINUTE_MS = 60_000;

/** Timeouts that no test's leap reaches, since no pong or event can cross a real socket during one. */
export const DISTANT_TIMEOUTS = { ping: "12h", connect: "12h", firstEvent: "12h" };

/** In each test of the file, time moves only by `vi.advanceTimersByTime`. Sockets and `waitFor` stay real. */
export function useStillClock(): void {
  beforeEach(() => {
    vi.useFakeTimers({ toFake: ["Date", "performance", "setTimeout", "clearTimeout", "setInterval", "clearInterval"] });
  });
  afterEach(() => {
    vi.useRealTimers();
  });
}

/** Moves time on in small steps, with the sockets' work between them, until `work` is done. */
export async function whileTimePasses<T>(work: Promise<T>, stepMs = 100): Promise<T> {
  let isDone = false;
  const result = work.finally(() => {
    isDone = true;
  });
  await waitFor(() => isDone || void vi.advanceTimersByTime(stepMs));
  return result;
}
