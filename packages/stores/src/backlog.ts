import { setImmediate as nextTick } from "node:timers/promises";

/** How many items are handled before the event loop gets a turn. */
export const BATCH_SIZE = 250;

export function* batchesOf<Item>(items: readonly Item[]): Generator<Item[]> {
  for (let start = 0; start < items.length; start += BATCH_SIZE) yield items.slice(start, start + BATCH_SIZE);
}

/** What is still to be written somewhere: the latest item for each key, up to a bound. */
export class Backlog<Item> {
  readonly items = new Map<string, Item>();
  readonly #maxItems: number;

  constructor(maxItems = 100_000) {
    this.#maxItems = maxItems;
  }

  /** Without room, the item is dropped. */
  add(key: string, item: Item): void {
    if (this.items.size < this.#maxItems || this.items.has(key)) this.items.set(key, item);
  }

  /** Writes in batches. Stops, with false, at the first that `write` turns down; that batch stays. */
  async drain(write: (batch: Item[]) => boolean): Promise<boolean> {
    for (let left = this.items.size; left > 0 && this.items.size > 0; left -= BATCH_SIZE) {
      const batch = new Map<string, Item>();
      for (const [key, item] of this.items) if (batch.set(key, item).size === BATCH_SIZE) break;
      if (!write([...batch.values()])) return false;
      for (const key of batch.keys()) this.items.delete(key);
      if (left > BATCH_SIZE) await nextTick();
    }
    return true;
  }
}
