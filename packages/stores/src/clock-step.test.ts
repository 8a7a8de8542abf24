import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { OWNER, open } from "../test/fixtures.js";
import { purgeTime } from "./purge-time.js";

const DAY_MS = 86_400_000;

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date", "performance", "setTimeout", "clearTimeout", "setInterval", "clearInterval"] });
  // The fake monotonic clock starts at zero, which looks like a step.
  purgeTime();
  vi.advanceTimersByTime(DAY_MS);
  purgeTime();
});
afterEach(() => void vi.useRealTimers());

it("loses no count and no owner, in memory or on disk, to a clock that steps far ahead and back", async () => {
  const stores = await open();
  const start = Date.now();
  stores.counters.add("today", 1000, start + DAY_MS);
  await stores.owners.put("resp_1", OWNER);
  await stores.saveNow();

  vi.setSystemTime(start + 40 * DAY_MS);
  expect(stores.counters.get("today")).toBe(0);
  await vi.advanceTimersByTimeAsync(6 * 60_000);
  stores.counters.add("another day", 1, Date.now() + DAY_MS);
  vi.setSystemTime(start + 6 * 60_000);

  expect(stores.counters.get("today")).toBe(1000);
  await stores.close();
  const reopened = await open({ stateDir: stores.stateDir });
  expect([reopened.counters.get("today"), await reopened.owners.get("resp_1")]).toEqual([1000, OWNER]);
});

it("believes a step that lasts", () => {
  vi.setSystemTime(Date.now() + 40 * DAY_MS);
  expect(purgeTime()).toBeLessThan(Date.now() - 39 * DAY_MS);
  vi.advanceTimersByTime(DAY_MS / 4);
  expect(purgeTime()).toBe(Date.now());
});
