import { DEFAULT_LIMITS } from "@turnpike/core";
import { LRUCache } from "lru-cache";
import type { RememberedOutput } from "./merge-output.js";
import type { Run } from "./model-runs.js";

/** The index may hold this much besides what history holds, as a share of history's limit. */
const SHARE_OF_HISTORY = 1 / 4;
const UNUSED_FOR_MS = 24 * 60 * 60 * 1000;
/** A key, and the objects around an entry or a replacement. */
const OVERHEAD_BYTES = 512;

/** The items that go upstream in place of a run. */
export interface Replacement extends Run {
  readonly items: Buffer;
}

/** How far a conversation's last request was restored, so that the next one need only look at what it adds. */
export interface Checkpoint {
  readonly length: number;
  /** Of the input up to `length`. */
  readonly digest: string;
  readonly replacements: readonly Replacement[];
}

type Cache = LRUCache<string, RememberedOutput | Checkpoint>;

/** The model's own output items, for `restoreOutput`. It is in memory, and drops what was used longest ago. */
export class OutputIndex {
  #entries = cacheFor(DEFAULT_LIMITS.maxHistoryBytes);

  /** Sizes the index by `limits.maxHistory`. A new size empties it. */
  configure(maxHistoryBytes: number): void {
    const resized = cacheFor(maxHistoryBytes);
    if (resized.maxSize !== this.#entries.maxSize) this.#entries = resized;
  }

  output(digestBefore: string, name: string): RememberedOutput | undefined {
    return this.#entries.get(`output ${digestBefore} ${name}`) as RememberedOutput | undefined;
  }

  /** An output with several names counts whole under each, since they age apart. */
  addOutput(digestBefore: string, name: string, output: RememberedOutput): void {
    this.#entries.set(`output ${digestBefore} ${name}`, output, { size: output.byteLength + OVERHEAD_BYTES });
  }

  checkpoint(conversation: string): Checkpoint | undefined {
    return this.#entries.get(`checkpoint ${conversation}`) as Checkpoint | undefined;
  }

  setCheckpoint(conversation: string, checkpoint: Checkpoint): void {
    const size = checkpoint.replacements.reduce(
      (sum, { items }) => sum + items.length + OVERHEAD_BYTES,
      OVERHEAD_BYTES,
    );
    this.#entries.set(`checkpoint ${conversation}`, checkpoint, { size });
  }
}

function cacheFor(maxHistoryBytes: number): Cache {
  const maxSize = Math.max(1, Math.floor(maxHistoryBytes * SHARE_OF_HISTORY));
  return new LRUCache({ maxSize, ttl: UNUSED_FOR_MS, updateAgeOnGet: true });
}
