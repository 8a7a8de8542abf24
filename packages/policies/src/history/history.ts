import { DEFAULT_LIMITS, type HistoryStore, memoryMap, type SharedMap } from "@turnpike/core";
import { type Conversation, HistoryCache } from "./history-cache.js";
import { isInMemory, type RememberedResponse, within } from "./remembered-response.js";
import { digestContent } from "./resent-request.js";
import { ResponseIndex } from "./response-index.js";
import { CopyQueue, TurnMemory } from "./turn-memory.js";

const MAX_ENTRIES = 20_000;
/** As long as upstreams keep a stored response. */
const DELETION_TTL_MS = 31 * 86_400_000;
export const DELETED_RESPONSES_MAP = { maxEntries: MAX_ENTRIES };

export interface HistoryBacking {
  /** Keeps conversations beyond memory, which is then its cache. */
  readonly store?: HistoryStore | undefined;
  /** Tells other replicas of a deleted response, so that they do not go on from their own copy. */
  readonly deleted?: SharedMap<true> | undefined;
  /** Sends `deleted` to the other replicas at once, since a client's next request may go to any of them. */
  readonly shareNow?: (() => Promise<unknown> | undefined) | undefined;
}

/** Totals since the start. */
export interface HistoryCounts {
  /** Conversations that left memory to make room. */
  evictions: number;
  /** Follow-ups that went upstream with their whole conversation. */
  rebuilds: number;
  /** Conversations that were read from the store. */
  loads: number;
  /** Follow-ups that got `previous_response_not_found`. */
  misses: number;
}

/** What the gateway remembers of every client's conversations. Keep it across rebuilds of a chain. */
export class History {
  readonly counts: HistoryCounts = { evictions: 0, rebuilds: 0, loads: 0, misses: 0 };
  /** @internal */
  readonly store: HistoryStore | undefined;
  /** @internal */
  readonly cache: HistoryCache;
  /** @internal */
  readonly responses: ResponseIndex = new ResponseIndex();
  /** @internal By client and item id. An id that two responses share is `ambiguous`. */
  readonly itemOwners: SharedMap<RememberedResponse | "ambiguous"> = memoryMap({ maxEntries: MAX_ENTRIES });
  /** @internal By item id: the client that was last given an item with that id. */
  readonly itemClients: SharedMap<string> = memoryMap({ maxEntries: MAX_ENTRIES });
  /** @internal Whether any client has been given items which a later request may refer to. */
  hasItems = false;
  readonly #lastResent = memoryMap<RememberedResponse>({ maxEntries: MAX_ENTRIES });
  readonly #deleted: SharedMap<true>;
  readonly #shareNow: HistoryBacking["shareNow"];
  readonly #copies: CopyQueue;

  constructor(maxBytes: number = DEFAULT_LIMITS.maxHistoryBytes, { store, deleted, shareNow }: HistoryBacking = {}) {
    this.store = store;
    this.cache = new HistoryCache(maxBytes, (conversation) => this.#beforeEviction(conversation));
    this.#deleted = deleted ?? memoryMap(DELETED_RESPONSES_MAP);
    this.#shareNow = shareNow;
    this.#copies = new CopyQueue(this.cache);
  }

  get maxBytes(): number {
    return this.cache.maxBytes;
  }

  /** A lower bound evicts at once. */
  set maxBytes(maxBytes: number) {
    this.cache.maxBytes = maxBytes;
  }

  get bytes(): number {
    return this.cache.bytes;
  }

  /** Its size and its counts, by the names of their metrics. */
  metrics(): Record<string, number> {
    const { evictions, rebuilds, loads, misses } = this.counts;
    return {
      historyBytes: this.bytes,
      historyEvictionsTotal: evictions,
      historyRebuildsTotal: rebuilds,
      historyLoadsTotal: loads,
      historyMissesTotal: misses,
    };
  }

  /** @internal */
  memoryForTurn(): TurnMemory {
    return new TurnMemory(this.cache, this.#copies);
  }

  /** @internal The last answer, among the turns that share this socket, to a request that named no parent. */
  lastResent(socketKey: string): RememberedResponse | undefined {
    const response = this.#lastResent.get(socketKey);
    return response && !this.isDeleted(response.clientId, response.id) ? response : undefined;
  }

  /** @internal */
  setLastResent(socketKey: string, response: RememberedResponse): void {
    const earlier = this.#lastResent.get(socketKey);
    if (earlier) earlier.resent = undefined;
    this.#lastResent.set(socketKey, response);
  }

  /** @internal */
  isDeleted(clientId: string, responseId: string): boolean {
    return this.#deleted.get(within(clientId, responseId)) === true;
  }

  /** @internal No turn may go on from a deleted response. */
  async delete(clientId: string, responseId: string): Promise<void> {
    this.#deleted.set(within(clientId, responseId), true, DELETION_TTL_MS);
    await Promise.all([this.store?.delete(clientId, responseId), this.#shareNow?.()]);
  }

  /** @internal For when an upstream gives the id of a deleted response out again. */
  forgetDeletion(clientId: string, responseId: string): void {
    if (this.isDeleted(clientId, responseId)) this.#deleted.delete(within(clientId, responseId));
  }

  /** Only the last response is still worth knowing by its id: the conversation's socket can go on from that one. */
  #beforeEviction({ responses }: Conversation): void {
    this.counts.evictions++;
    for (const response of responses) {
      if (response.resent && isInMemory(response)) response.resent.digests = digestContent(response);
      if (response === responses.at(-1)) this.responses.keepWithoutContent(response);
      else this.responses.remove(response);
    }
  }
}
