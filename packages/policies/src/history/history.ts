import { DEFAULT_LIMITS, memoryMap } from "@turnpike/core";
import type { Parent, RememberedResponse } from "./remembered-response.js";

/** What a link costs besides its text: its objects, buffers, id and index entries. */
const LINK_OVERHEAD_BYTES = 1024;
const MAX_BARE_PARENTS = 20_000;
const NOTHING = Buffer.alloc(0);

/** The links that grew from one root. They share their prefixes, so they stay or go together. */
export interface Conversation {
  readonly clientId: string;
  readonly links: RememberedResponse[];
  readonly threads: Set<string>;
  bytes: number;
}

interface ClientHistory {
  bytes: number;
  /** Least recently used first. */
  readonly conversations: Set<Conversation>;
  /** By id. A link whose id a later one has taken is found by its thread and id. */
  readonly links: Map<string, RememberedResponse>;
  /** The latest link of each thread that is resent in full. */
  readonly heads: Map<string, RememberedResponse>;
}

export type NewLink = Omit<RememberedResponse, "conversation" | "queued" | "sharesId" | "isForgotten">;

/**
 * The conversations of every client, in memory, under one bound in bytes.
 * Over it, the client that holds most loses its least recently used conversation.
 */
export class History {
  #maxBytes: number;
  #bytes = 0;
  readonly #shelves = new Map<string, ClientHistory>();
  /** Responses whose context is not held. A follow-up can still reach the socket or account that has it. */
  readonly #bare = memoryMap<Parent>({ maxEntries: MAX_BARE_PARENTS });

  constructor(maxBytes: number = DEFAULT_LIMITS.maxHistoryBytes) {
    this.#maxBytes = maxBytes;
  }

  get maxBytes(): number {
    return this.#maxBytes;
  }

  /** A lower bound evicts at once. */
  set maxBytes(maxBytes: number) {
    this.#maxBytes = maxBytes;
    this.#trim();
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** An id that several conversations share is found only from the thread that got it. */
  find(clientId: string, responseId: string, thread: () => string): Parent | undefined {
    const links = this.#shelves.get(clientId)?.links;
    const latest = links?.get(responseId);
    if (!latest) return this.#bare.get(within(clientId, responseId));
    return !latest.sharesId || latest.thread === thread() ? latest : links?.get(within(thread(), responseId));
  }

  head(clientId: string, thread: string): RememberedResponse | undefined {
    const head = this.#shelves.get(clientId)?.heads.get(thread);
    return head?.isForgotten ? undefined : head;
  }

  /** A link that has its `settings` becomes its thread's head. */
  add(clientId: string, fresh: NewLink): RememberedResponse {
    const conversation = fresh.parent?.conversation ?? { clientId, links: [], threads: new Set(), bytes: 0 };
    const shelf = this.#shelve(conversation);
    const [echo, input, output] = [fresh.echo && own(fresh.echo), own(fresh.input), own(fresh.output)];
    const link: RememberedResponse = {
      conversation,
      queued: undefined,
      sharesId: false,
      isForgotten: false,
      // Not first, where it would give every link a shape of its own.
      ...fresh,
      echo,
      input,
      output,
    };
    conversation.links.push(link);
    index(shelf, link);
    if (link.settings !== undefined) {
      conversation.threads.add(link.thread);
      shelf.heads.set(link.thread, link);
    }
    this.#grow(conversation, LINK_OVERHEAD_BYTES + heldBy(echo) + heldBy(input) + heldBy(output));
    return link;
  }

  addQueued(link: RememberedResponse, queued: Buffer): void {
    this.#shelve(link.conversation);
    link.queued = own(queued);
    this.#grow(link.conversation, heldBy(link.queued));
  }

  addBare(clientId: string, { id, accountId, isStored, sessionKey }: Parent): void {
    this.#bare.set(within(clientId, id), { id, accountId, isStored, sessionKey });
  }

  forget(clientId: string, responseId: string): void {
    const links = this.#shelves.get(clientId)?.links;
    const link = links?.get(responseId);
    if (link) link.isForgotten = true;
    links?.delete(responseId);
    this.#bare.delete(within(clientId, responseId));
  }

  /** Marks the conversation as just used. One that was evicted while its turn ran comes back. */
  #shelve(conversation: Conversation): ClientHistory {
    const shelf = this.#shelves.get(conversation.clientId) ?? {
      bytes: 0,
      conversations: new Set(),
      links: new Map(),
      heads: new Map(),
    };
    this.#shelves.set(conversation.clientId, shelf);
    if (!shelf.conversations.delete(conversation)) {
      for (const link of conversation.links) if (!link.isForgotten) index(shelf, link);
      this.#count(shelf, conversation.bytes);
    }
    shelf.conversations.add(conversation);
    return shelf;
  }

  #grow(conversation: Conversation, bytes: number): void {
    conversation.bytes += bytes;
    this.#count(this.#shelves.get(conversation.clientId) as ClientHistory, bytes);
    // One that can never fit goes first, and does not take the others with it.
    if (conversation.bytes > this.#maxBytes) this.#evict(conversation);
    this.#trim();
  }

  #trim(): void {
    while (this.#bytes > this.#maxBytes) {
      let largest: ClientHistory | undefined;
      for (const shelf of this.#shelves.values()) if (!largest || shelf.bytes > largest.bytes) largest = shelf;
      this.#evict(largest?.conversations.values().next().value as Conversation);
    }
  }

  #evict(conversation: Conversation): void {
    const { clientId, links, threads } = conversation;
    const shelf = this.#shelves.get(clientId) as ClientHistory;
    shelf.conversations.delete(conversation);
    const last = links.at(-1) as RememberedResponse;
    if (shelf.links.has(last.id)) this.addBare(clientId, last);
    for (const link of links)
      for (const key of [link.id, within(link.thread, link.id)])
        if (shelf.links.get(key) === link) shelf.links.delete(key);
    for (const thread of threads)
      if (shelf.heads.get(thread)?.conversation === conversation) shelf.heads.delete(thread);
    this.#count(shelf, -conversation.bytes);
    if (shelf.conversations.size === 0) this.#shelves.delete(clientId);
  }

  #count(shelf: ClientHistory, bytes: number): void {
    shelf.bytes += bytes;
    this.#bytes += bytes;
  }
}

function index({ links }: ClientHistory, link: RememberedResponse): void {
  const earlier = links.get(link.id);
  links.set(link.id, link);
  if (!earlier) return;
  const isElsewhere = earlier.thread !== link.thread;
  if (isElsewhere) links.set(within(earlier.thread, earlier.id), earlier);
  link.sharesId = earlier.sharesId || (isElsewhere && earlier.conversation !== link.conversation);
}

function within(scope: string, responseId: string): string {
  return `${scope.length}:${scope}${responseId}`;
}

/** A view keeps its whole allocation alive, so it is kept only if it is most of that, and copied otherwise. */
function own(view: Buffer): Buffer {
  if (view.length === 0) return NOTHING;
  if (view.length >= view.buffer.byteLength * 0.75) return view;
  const copy = Buffer.allocUnsafeSlow(view.length);
  copy.set(view);
  return copy;
}

function heldBy(view: Buffer | undefined): number {
  return view?.buffer.byteLength ?? 0;
}
