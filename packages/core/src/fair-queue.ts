/**
 * A queue in which clients take turns, so that one with thousands of items delays another's by one item.
 * Each client's own items keep their order. No operation takes longer for more items.
 */
export class FairQueue<Item> {
  readonly #clients = new LinkedMap<string, LinkedMap<Item, Item>>();
  #size = 0;

  get size(): number {
    return this.#size;
  }

  /** An item that is queued already keeps its place. */
  add(clientId: string, item: Item): void {
    const items = this.#clients.get(clientId) ?? this.#clients.append(clientId, new LinkedMap());
    if (items.get(item) !== undefined) return;
    items.append(item, item);
    this.#size++;
  }

  delete(clientId: string, item: Item): void {
    const items = this.#clients.get(clientId);
    if (!items?.delete(item)) return;
    this.#size--;
    if (items.first === undefined) this.#clients.delete(clientId);
  }

  /** The oldest item of the client whose turn it is. */
  peek(): Item | undefined {
    return this.#clients.first?.first;
  }

  /** Sends a client that has just been served to the back. */
  rotate(clientId: string): void {
    const items = this.#clients.get(clientId);
    if (!items) return;
    this.#clients.delete(clientId);
    this.#clients.append(clientId, items);
  }

  oldestOfEachClient(): Item[] {
    return Array.from(this.#clients.values(), (items) => items.first as Item);
  }

  newestOfHeaviestClient(): Item | undefined {
    let longest: LinkedMap<Item, Item> | undefined;
    for (const items of this.#clients.values()) if (items.size >= (longest?.size ?? 0)) longest = items;
    return longest?.last;
  }
}

interface Entry<Value> {
  readonly value: Value;
  previous: Entry<Value> | undefined;
  next: Entry<Value> | undefined;
}

/** A `Map` keeps its order too, but to find its first entry V8 walks past all those that were deleted before it. */
class LinkedMap<Key, Value> {
  readonly #entries = new Map<Key, Entry<Value>>();
  #first: Entry<Value> | undefined;
  #last: Entry<Value> | undefined;

  get first(): Value | undefined {
    return this.#first?.value;
  }

  get last(): Value | undefined {
    return this.#last?.value;
  }

  get size(): number {
    return this.#entries.size;
  }

  *values(): Iterable<Value> {
    for (const { value } of this.#entries.values()) yield value;
  }

  get(key: Key): Value | undefined {
    return this.#entries.get(key)?.value;
  }

  append(key: Key, value: Value): Value {
    const entry: Entry<Value> = { value, previous: this.#last, next: undefined };
    if (this.#last) this.#last.next = entry;
    else this.#first = entry;
    this.#last = entry;
    this.#entries.set(key, entry);
    return value;
  }

  delete(key: Key): boolean {
    const entry = this.#entries.get(key);
    if (!entry) return false;
    if (entry.previous) entry.previous.next = entry.next;
    else this.#first = entry.next;
    if (entry.next) entry.next.previous = entry.previous;
    else this.#last = entry.previous;
    return this.#entries.delete(key);
  }
}
