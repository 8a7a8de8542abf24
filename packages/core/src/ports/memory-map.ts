import { LRUCache } from "lru-cache";
import type { SharedMap, SharedMapOptions } from "./stores.js";

interface Entry<Value> {
  readonly value: Value;
  /** By the monotonic clock. */
  readonly expiresAt: number;
}

/** A `SharedMap` that is shared with no one. It keeps no timer: entries expire when they are read. */
export function memoryMap<Value>({ maxEntries }: SharedMapOptions = {}): SharedMap<Value> {
  // A size bound, unlike `max`, does not allocate for every entry up front.
  const entries =
    maxEntries === undefined
      ? new Map<string, Entry<Value>>()
      : new LRUCache<string, Entry<Value>>({ maxSize: maxEntries, sizeCalculation: () => 1 });
  const isLive = (key: string, { expiresAt }: Entry<Value>): boolean => {
    if (expiresAt === Number.POSITIVE_INFINITY || expiresAt > performance.now()) return true;
    entries.delete(key);
    return false;
  };
  return {
    get: (key) => {
      const entry = entries.get(key);
      return entry && isLive(key, entry) ? entry.value : undefined;
    },
    set: (key, value, ttlMs = Number.POSITIVE_INFINITY) =>
      void entries.set(key, { value, expiresAt: performance.now() + ttlMs }),
    delete: (key) => void entries.delete(key),
    entries: () =>
      [...entries.entries()].filter(([key, entry]) => isLive(key, entry)).map(([key, { value }]) => [key, value]),
  };
}
