import { setImmediate as nextLoop } from "node:timers/promises";
import { hurryEventLoop } from "./event-loop.js";

const SLICE_MS = 5;
/** To scan this much takes about a slice. */
const SLICE_BYTES = 4 * 1024 * 1024;

/**
 * Lets long work share the event loop. Work that fits in one slice never waits.
 *
 * @example for (const item of items) { if (slice.isOver) await slice.next(); work(item); }
 */
export class TimeSlice {
  #endsAt = performance.now() + SLICE_MS;

  /** For work that comes right after a pass over this many bytes, which may have used the slice up. */
  static after(bytes: number): TimeSlice {
    const slice = new TimeSlice();
    if (bytes > SLICE_BYTES) slice.#endsAt = 0;
    return slice;
  }

  get isOver(): boolean {
    return performance.now() > this.#endsAt;
  }

  async next(): Promise<void> {
    hurryEventLoop();
    // From an I/O callback, one immediate runs before any other I/O does. The second comes after it.
    await nextLoop();
    await nextLoop();
    this.#endsAt = performance.now() + SLICE_MS;
  }
}
