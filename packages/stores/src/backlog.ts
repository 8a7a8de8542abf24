import { setImmediate as nextTick } from "node:timers/promises";

/** How many items are handled before the event loop gets a turn. */
export const BATCH_SIZE = 250;

/** What is still to be written somewhere: the latest item for each key, up to a bound. */
export class Backlog<Item> {
  readonly items = new Map<string, Item>();
  readonly #maxItems: number;

  constructor(maxItems = 100_000) {
    this.#maxItems = maxItems;
  }

  /** Returns false if there was no room. */
  add(key: string, item: Item): boolean {
    if (this.items.size >= this.#maxItems && !this.items.has(key)) return false;
    this.items.set(key, item);
    return true;
  }

  /** Writes in batches. Stops, with false, at the first that `write` turns down; that batch stays. */
  async drain(write: (batch: Item[]) => boolean | Promise<boolean>): Promise<boolean> {
    for (let left = this.items.size; left > 0 && this.items.size > 0; left -= BATCH_SIZE) {
      const batch: [string, Item][] = [];
      for (const pair of this.items) if (batch.push(pair) === BATCH_SIZE) break;
      const result = write(batch.map(([, item]) => item));
      // No needless wait: a second drain would take the same batch meanwhile.
      if (!(typeof result === "boolean" ? result : await result)) return false;
      for (const [key, item] of batch) if (this.items.get(key) === item) this.items.delete(key);
      if (left > BATCH_SIZE) await nextTick();
    }
    return true;
  }
}
