// A plug-in that makes each turn cost so much CPU that one core of load can offer the gateway three times its capacity.
import { tap } from "rxjs";
import { definePlugin } from "turnpike";

const MS_PER_DELTA = 1;

function burn(durationMs: number): void {
  const endsAt = performance.now() + durationMs;
  while (performance.now() < endsAt);
}

export default definePlugin({
  setup: () => ({
    policy: (next) => (turn) => next(turn).pipe(tap(({ type }) => type.endsWith(".delta") && burn(MS_PER_DELTA))),
  }),
});
