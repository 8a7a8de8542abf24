import { DEFAULT_LIMITS } from "@turnpike/core";
import { LRUCache } from "lru-cache";
import type { RememberedOutput } from "./merge-output.js";

/** The index may hold this much besides what history holds, as a share of history's limit. */
const SHARE_OF_HISTORY = 1 / 4;
const UNUSED_FOR_MS = 24 * 60 * 60 * 1000;
/** A key, and the objects around an entry. */
const ENTRY_OVERHEAD_BYTES = 1024;

/** The model's own output items, for `restoreOutput`. It is in memory, and drops what was used longest ago. */
export class OutputIndex {
  #entries = cacheFor(DEFAULT_LIMITS.maxHistoryBytes);

  /** Sizes the index by `limits.maxHistory`. A new size empties it. */
  configure(maxHistoryBytes: number): void {
    const resized = cacheFor(maxHistoryBytes);
    if (resized.maxSize !== this.#entries.maxSize) this.#entries = resized;
  }

  get(key: string): RememberedOutput | undefined {
    return this.#entries.get(key);
  }

  /** Keys age apart, so each one counts the whole output. */
  set(key: string, output: RememberedOutput): void {
    this.#entries.set(key, output, { size: output.byteLength + ENTRY_OVERHEAD_BYTES });
  }
}

function cacheFor(maxHistoryBytes: number): LRUCache<string, RememberedOutput> {
  const maxSize = Math.max(1, Math.floor(maxHistoryBytes * SHARE_OF_HISTORY));
  return new LRUCache({ maxSize, ttl: UNUSED_FOR_MS, updateAgeOnGet: true });
}
