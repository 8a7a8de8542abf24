import { expect, it, vi } from "vitest";
import { Flow } from "./flow.js";

it("is resumed at once when it is not paused, and else when the last pause ends", async () => {
  const flow = new Flow();
  await flow.resumed();
  flow.pause();
  flow.pause();
  const onResumed = vi.fn();
  const resumed = flow.resumed().then(onResumed);
  flow.resume();
  await new Promise(setImmediate);
  expect(onResumed).not.toHaveBeenCalled();
  flow.resume();
  await resumed;
});
