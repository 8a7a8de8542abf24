import type { Conversation, HistoryCache } from "./history-cache.js";
import type { Content, RememberedResponse, ResponseInMemory } from "./remembered-response.js";

/** Lets turns make large copies of history in the order in which they ask, as the cache has room for them. */
export class CopyQueue {
  readonly #cache: HistoryCache;
  readonly #admitted = new Set<TurnMemory>();
  readonly #waiting = new Map<TurnMemory, { readonly bytes: number; readonly admit: () => void }>();

  constructor(cache: HistoryCache) {
    this.#cache = cache;
  }

  enter(turn: TurnMemory, bytes: number, admit: () => void): void {
    // A turn that waited a second time could be waiting for its own memory.
    if (this.#admitted.has(turn)) admit();
    else this.#waiting.set(turn, { bytes, admit });
    this.#admitNext();
  }

  leave(turn: TurnMemory): void {
    this.#admitted.delete(turn);
    this.#waiting.delete(turn);
    this.#admitNext();
  }

  #admitNext(): void {
    for (const [turn, { bytes, admit }] of this.#waiting) {
      // One at a time may go over the bound, or a conversation larger than the cache could never go on.
      if (bytes > this.#cache.availableBytes && this.#admitted.size > 0) return;
      this.#waiting.delete(turn);
      this.#admitted.add(turn);
      admit();
    }
  }
}

/** The part of the history cache that one running turn keeps from being freed. */
export class TurnMemory {
  readonly #cache: HistoryCache;
  readonly #queue: CopyQueue;
  readonly #conversations: Conversation[] = [];
  #reservedBytes = 0;
  #isReleased = false;

  constructor(cache: HistoryCache, queue: CopyQueue) {
    this.#cache = cache;
    this.#queue = queue;
  }

  get isReleased(): boolean {
    return this.#isReleased;
  }

  /** Keeps a conversation from eviction until the turn ends. */
  use(conversation: Conversation): void {
    if (this.#isReleased) return;
    this.#cache.use(conversation);
    this.#conversations.push(conversation);
  }

  /** Puts a response's content into the cache, where it stays at least until the turn ends. */
  add(response: RememberedResponse, content: Omit<Content, "conversation">): ResponseInMemory {
    const added = this.#cache.add(response, content);
    this.#conversations.push(added.content.conversation);
    return added;
  }

  /** Waits for room and counts these bytes until the turn ends. It never settles for a turn that ends first. */
  reserve(bytes: number): Promise<void> {
    return new Promise((resolve) => {
      if (this.#isReleased) return;
      this.#queue.enter(this, bytes, () => {
        this.adjust(bytes);
        resolve();
      });
    });
  }

  /** Changes the reservation without waiting, as when what it was made for is now counted in the cache itself. */
  adjust(bytes: number): void {
    if (this.#isReleased) return;
    this.#reservedBytes += bytes;
    this.#cache.reserve(bytes);
  }

  release(): void {
    for (const conversation of this.#conversations.splice(0)) this.#cache.release(conversation);
    this.adjust(-this.#reservedBytes);
    this.#isReleased = true;
    this.#queue.leave(this);
  }
}
