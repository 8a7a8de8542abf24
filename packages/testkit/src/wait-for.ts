import { setTimeout as sleep } from "node:timers/promises";

/**
 * Polls `read` until it gives something truthy, and returns that. Fails after `timeoutMs`, quoting the condition.
 *
 * @example await waitFor(() => mock.requests[0]?.cancelled);
 */
export async function waitFor<T>(read: () => T | Promise<T>, timeoutMs = 15_000): Promise<NonNullable<T>> {
  // A test may have faked the other clocks.
  const deadline = process.uptime() + timeoutMs / 1000;
  for (;;) {
    const value = await read();
    if (value) return value;
    if (process.uptime() > deadline) throw new Error(`Still false after ${timeoutMs} ms: ${read}`);
    await sleep(5);
  }
}
