// A plug-in that makes each turn cost so much time that one core of load can offer the gateway three times its capacity.
import { tap } from "rxjs";
import { definePlugin } from "turnpike";

const MS_PER_DELTA = 1;
const NEVER_SIGNALLED = new Int32Array(new SharedArrayBuffer(4));

export default definePlugin({
  setup: () => ({
    // The wait blocks the event loop as work would, and takes no CPU from the load.
    policy: (next) => (turn) =>
      next(turn).pipe(tap(({ type }) => type.endsWith(".delta") && Atomics.wait(NEVER_SIGNALLED, 0, 0, MS_PER_DELTA))),
  }),
});
