/** Clocks drift, and are read a moment apart. */
const TOLERANCE_MS = 1000;
const BELIEVE_AFTER_MS = 6 * 3_600_000;

let trustedOffsetMs = Date.now() - performance.now();
let aheadSince: number | undefined;

/**
 * The Unix time before which stored data may be deleted. It is the wall clock, except that a step forward counts only
 * once it has lasted six hours: a clock that jumps a day ahead and back must not wipe today's budgets.
 */
export function purgeTime(): number {
  const wall = Date.now();
  const monotonic = performance.now();
  if (wall - monotonic > trustedOffsetMs + TOLERANCE_MS) {
    aheadSince ??= monotonic;
    if (monotonic - aheadSince < BELIEVE_AFTER_MS) return Math.floor(monotonic + trustedOffsetMs);
  }
  aheadSince = undefined;
  trustedOffsetMs = wall - monotonic;
  return wall;
}
