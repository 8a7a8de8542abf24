import { expect, it } from "vitest";
import { BacklogTrend } from "./backlog-trend.js";

/** Each check is the backlog, and for how many checks its oldest turn has waited. */
it.each([
  [
    "a backlog that keeps rising",
    true,
    [
      [100, 1],
      [200, 2],
      [300, 2],
      [400, 3],
    ],
  ],
  [
    "one that rises slowly and unevenly",
    true,
    [
      [100, 1],
      [104, 2],
      [108, 2],
      [106, 2],
      [115, 2],
      [113, 2],
      [122, 2],
    ],
  ],
  [
    "one that never gets served",
    true,
    [
      [50, 1],
      [50, 20],
    ],
  ],
  [
    "a closed loop, however long it waits",
    false,
    [
      [900, 1],
      [990, 2],
      [1000, 3],
      [995, 4],
      [998, 5],
      [1000, 6],
      [1000, 7],
    ],
  ],
  [
    "the burst after a stall",
    false,
    [
      [10, 0],
      [3000, 1],
      [2500, 2],
      [2000, 3],
      [1500, 4],
      [1000, 5],
    ],
  ],
  [
    "load that rises and is served promptly",
    false,
    [
      [100, 1],
      [200, 1],
      [300, 0],
      [400, 1],
      [500, 1],
    ],
  ],
])("takes %s for overload: %s", (_, isOverload, checks) => {
  const trend = new BacklogTrend();
  expect(checks.some(([backlog, waitedChecks]) => trend.showsOverload(backlog, waitedChecks))).toBe(isOverload);
});
