import { memoryMap } from "@turnpike/core";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { memoryStores } from "./index.js";

const DAY_MS = 86_400_000;

describe.each([
  ["a map in memory", () => memoryMap()],
  ["a store's map", () => memoryStores().map("test")],
])("an entry of %s", (_name, makeMap) => {
  it.each([DAY_MS, -DAY_MS])("lives for its TTL though the wall clock steps by %i ms", (stepMs) => {
    vi.useFakeTimers({ toFake: ["Date", "performance"] });
    onTestFinished(() => void vi.useRealTimers());
    const map = makeMap();
    map.set("key", "value", 12_000);
    vi.setSystemTime(Date.now() + stepMs);
    vi.advanceTimersByTime(11_999);
    expect(map.get("key")).toBe("value");
    vi.advanceTimersByTime(2);
    expect(map.get("key")).toBeUndefined();
  });
});
