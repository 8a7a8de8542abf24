import { sleepOutPeriod } from "@turnpike/core";
import { expect, it } from "vitest";
import { LoopMeter } from "./loop-meter.js";

it("counts the sleep between batches of events as idle time, and work as work", () => {
  const meter = new LoopMeter();
  for (let batch = 0; batch < 50; batch++) sleepOutPeriod(2);
  expect(meter.sample(0)?.isSaturated).toBe(false);

  const busyUntil = performance.now() + 20;
  while (performance.now() < busyUntil);
  expect(meter.sample(0)?.isSaturated).toBe(true);
});
