import { type Content, NO_ITEMS, type RememberedResponse, type ResponseInMemory } from "./remembered-response.js";

/** What a response costs besides its text: its objects, buffers, id and index entries. */
const OVERHEAD_BYTES = 1024;

/** The responses that grew from one first request. They share their prefixes, so they stay or go together. */
export interface Conversation {
  readonly clientId: string;
  readonly responses: RememberedResponse[];
  bytes: number;
  /** Running turns that may send it. Evicting it would free nothing while they do. */
  users: number;
}

/** One client's conversations that no turn is using, least recently used first. */
interface IdleConversations {
  bytes: number;
  readonly conversations: Set<Conversation>;
}

/**
 * The content of every client's conversations, under one bound in bytes.
 * Over it, the client that has most lying idle loses its least recently used conversation.
 */
export class HistoryCache {
  #maxBytes: number;
  #bytes = 0;
  #idleBytes = 0;
  readonly #idleByClient = new Map<string, IdleConversations>();
  readonly #beforeEviction: (conversation: Conversation) => void;

  constructor(maxBytes: number, beforeEviction: (conversation: Conversation) => void) {
    this.#maxBytes = maxBytes;
    this.#beforeEviction = beforeEviction;
  }

  get maxBytes(): number {
    return this.#maxBytes;
  }

  set maxBytes(maxBytes: number) {
    this.#maxBytes = maxBytes;
    this.trim();
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** Whether a response with items of this size could be kept, if need be by evicting every idle conversation. */
  hasRoomFor(itemBytes: number): boolean {
    return OVERHEAD_BYTES + itemBytes <= this.availableBytes;
  }

  /** The room that there would be if every idle conversation were evicted. */
  get availableBytes(): number {
    return this.#maxBytes - this.#bytes + this.#idleBytes;
  }

  /** Gives a response its content, and counts the caller as a user of its conversation. The parent must be in memory. */
  add(response: RememberedResponse, content: Omit<Content, "conversation">): ResponseInMemory {
    const { clientId } = response;
    const { parent } = content;
    const conversation = parent?.content?.conversation ?? { clientId, responses: [], bytes: 0, users: 0 };
    const appended = content.appended && own(content.appended);
    const input = appended ? appended.subarray(appended.length - content.input.length) : own(content.input);
    const [output, queued] = [own(content.output), own(content.queued)];
    this.use(conversation);
    conversation.responses.push(response);
    response.content = { conversation, parent, appended, input, output, queued };
    this.#grow(conversation, OVERHEAD_BYTES + allocatedFor(input) + allocatedFor(output) + allocatedFor(queued));
    return response as ResponseInMemory;
  }

  addQueued(content: Content, queued: Buffer): void {
    this.use(content.conversation);
    content.queued = own(queued);
    this.#grow(content.conversation, allocatedFor(content.queued));
    this.release(content.conversation);
    this.trim();
  }

  /** Keeps a conversation in memory until `release`. */
  use(conversation: Conversation): void {
    conversation.users++;
    this.#removeFromIdle(conversation);
  }

  release(conversation: Conversation): void {
    if (--conversation.users === 0) this.#addToIdle(conversation);
  }

  /** Counts bytes that a turn holds outside the cache, or gives them back if negative. */
  reserve(bytes: number): void {
    this.#bytes += bytes;
    this.trim();
  }

  /** Evicts idle conversations until the cache is within its bound. */
  trim(): void {
    while (this.#bytes > this.#maxBytes && this.#idleByClient.size > 0) {
      let largest: IdleConversations | undefined;
      for (const idle of this.#idleByClient.values()) if (!largest || idle.bytes > largest.bytes) largest = idle;
      this.#evict(largest?.conversations.values().next().value as Conversation);
    }
  }

  #grow(conversation: Conversation, bytes: number): void {
    conversation.bytes += bytes;
    this.#bytes += bytes;
  }

  #addToIdle(conversation: Conversation): void {
    const idle = this.#idleByClient.get(conversation.clientId) ?? { bytes: 0, conversations: new Set() };
    this.#idleByClient.set(conversation.clientId, idle);
    idle.conversations.add(conversation);
    idle.bytes += conversation.bytes;
    this.#idleBytes += conversation.bytes;
    // One that can never fit goes first, and does not take the others with it.
    if (conversation.bytes > this.#maxBytes) this.#evict(conversation);
  }

  #removeFromIdle(conversation: Conversation): void {
    const idle = this.#idleByClient.get(conversation.clientId);
    if (!idle?.conversations.delete(conversation)) return;
    idle.bytes -= conversation.bytes;
    this.#idleBytes -= conversation.bytes;
    if (idle.conversations.size === 0) this.#idleByClient.delete(conversation.clientId);
  }

  #evict(conversation: Conversation): void {
    this.#removeFromIdle(conversation);
    this.#bytes -= conversation.bytes;
    this.#beforeEviction(conversation);
    for (const response of conversation.responses) response.content = undefined;
  }
}

/** A view keeps its whole allocation alive, so it is kept only if it is most of that, and copied otherwise. */
function own(view: Buffer): Buffer {
  if (view.length === 0) return NO_ITEMS;
  if (view.length >= view.buffer.byteLength * 0.75) return view;
  const copy = Buffer.allocUnsafeSlow(view.length);
  copy.set(view);
  return copy;
}

function allocatedFor(view: Buffer): number {
  return view.buffer.byteLength;
}
