// A thread has one event loop, so what is known about it is kept once, for every gateway on that thread.

/** Long enough to span the wait for the next step of work on a fast link. */
const HURRY_MS = 5;

const neverSet = new Int32Array(new SharedArrayBuffer(4));
let hurriesUntil = 0;
let wokeAt = 0;
let totalSleptMs = 0;

/**
 * Call it at each step of work that takes one step in each iteration of the event loop, such as a large upload.
 * The loop then does not sleep for a moment, since that would slow the work down.
 */
export function hurryEventLoop(): void {
  hurriesUntil = performance.now() + HURRY_MS;
}

/**
 * Blocks the thread until `periodMs` after the last call returned. A timer would not do: the loop would go on waking
 * for each event, and that is the cost to be saved. Meanwhile events gather in the kernel's buffers.
 */
export function sleepOutPeriod(periodMs: number): void {
  const now = performance.now();
  const sleepMs = wokeAt + periodMs - now;
  if (sleepMs > 0 && now >= hurriesUntil) Atomics.wait(neverSet, 0, 0, sleepMs);
  wokeAt = performance.now();
  totalSleptMs += wokeAt - now;
}

/** The time spent in `sleepOutPeriod` so far, which Node counts as work. */
export function eventLoopSleptMs(): number {
  return totalSleptMs;
}
