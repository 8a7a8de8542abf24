import {
  arrayOf,
  type Continuation,
  contentOf,
  type Peer,
  parentNotFound,
  sessionOf,
  socketKeyOf,
  type Turn,
  type TurnRequest,
} from "@turnpike/core";
import { digestSettings, type Extension, findExtension } from "./find-extension.js";
import type { History } from "./history.js";
import { namesAccountData } from "./names-account-data.js";
import { chainOf, contextOf, isLink, type Parent, type RememberedResponse } from "./remembered-response.js";

/** What is known of a request that names no parent. */
interface Resent {
  readonly settings: string;
  readonly extension: Extension | undefined;
}

/** One turn's place in its conversation: what goes upstream for it, and what is remembered of it. */
export class TurnContinuation implements Continuation {
  /** The client's request, with its full input where that is known. */
  readonly request: TurnRequest;
  readonly #turn: Turn;
  readonly #history: History;
  /** The response that the client named. */
  readonly #parent: Parent | undefined;
  #resent: Resent | undefined;
  #isPinned: boolean | undefined;
  /** Whether the upstream was last given some other input than the client's. */
  #wasRewritten = false;

  constructor(turn: Turn, history: History, parent: Parent | undefined) {
    this.#turn = turn;
    this.#history = history;
    this.#parent = parent;
    this.request =
      parent && isLink(parent)
        ? turn.request
            .with({ previous_response_id: undefined })
            .withRaw("input", () => arrayOf([...contextOf(parent), this.#input]))
        : turn.request;
  }

  get accountId(): string | undefined {
    return this.#parent?.accountId;
  }

  isPinned(): boolean {
    const parent = this.#parent;
    if (parent?.accountId === undefined) return false;
    // An unstored response without history is not waited for: `previous_response_not_found` gets it from the client.
    if (!isLink(parent)) return parent.isStored;
    this.#isPinned ??= namesAccountData(this.#input) || chainOf(parent).some(({ input }) => namesAccountData(input));
    return this.#isPinned;
  }

  /** Makes every delta, the client's own and the automatic one. */
  requestFor(request: TurnRequest, peer: Peer): TurnRequest {
    const parent = this.#parent;
    if (parent && !isLink(parent)) {
      if (this.#holds(peer, parent)) return request;
      throw parentNotFound(parent.id);
    }
    this.#wasRewritten = !request.sharesField(this.request, "input") || request.previousResponseId !== undefined;
    if (this.#wasRewritten) return request;
    if (parent)
      return this.#holds(peer, parent)
        ? request.withFieldsOf(this.#turn.request, ["input", "previous_response_id"])
        : request;

    const extension = peer.lastResponseId === undefined ? undefined : this.#recognise().extension;
    if (!extension || !this.#lastMade(peer, extension.parent)) return request;
    return request
      .with({ previous_response_id: extension.parent.id })
      .withRaw("input", () => arrayOf([extension.added]));
  }

  inFull(): Continuation | undefined {
    if (this.#parent && !isLink(this.#parent)) return undefined;
    return {
      accountId: this.accountId,
      isPinned: () => this.isPinned(),
      requestFor: (request) => request,
      inFull: () => undefined,
    };
  }

  /** Records the answer. Returns its link, unless its context is not wholly known. */
  remember({ id, accountId, isStored }: Omit<Parent, "sessionKey">, output: Buffer): RememberedResponse | undefined {
    const { client, record, request } = this.#turn;
    const parent = this.#parent;
    const sessionKey = sessionOf(this.#turn);
    // A `conversation` has items that only the upstream knows.
    if ((parent && !isLink(parent)) || record.contextChanged || request.get("conversation")) {
      this.#history.addBare(client.id, { id, accountId, isStored, sessionKey });
      return undefined;
    }
    const resent = parent ? undefined : this.#recognise();
    const extension = resent?.extension;
    return this.#history.add(client.id, {
      id,
      accountId,
      isStored,
      sessionKey,
      thread: socketKeyOf(this.#turn),
      parent: parent ?? extension?.parent,
      echo: extension?.echo,
      input: extension?.added ?? this.#input,
      output,
      settings: this.#wasRewritten ? undefined : resent?.settings,
    });
  }

  get #input(): Buffer {
    return contentOf(this.#turn.request.rawInput());
  }

  /** Finds out whether a request that names no parent goes on from the last one of its thread. */
  #recognise(): Resent {
    if (this.#resent) return this.#resent;
    const { client, request } = this.#turn;
    const settings = digestSettings(request);
    const head = this.#history.head(client.id, socketKeyOf(this.#turn));
    this.#resent = {
      settings,
      extension: head?.settings === settings ? findExtension(head, this.#input) : undefined,
    };
    return this.#resent;
  }

  /** The id alone does not tell: some upstreams use the same ones on each account, or on each socket. */
  #lastMade(peer: Peer, parent: Parent): boolean {
    if (peer.lastResponseId !== parent.id || peer.accountId !== (parent.accountId ?? peer.accountId)) return false;
    return !isLink(parent) || parent.thread === socketKeyOf(this.#turn);
  }

  #holds(peer: Peer, parent: Parent): boolean {
    if (this.#lastMade(peer, parent)) return true;
    // Steering input that waits for a follow-up is on the socket, and not in the stored response.
    return parent.isStored && peer.accountId === parent.accountId && !(isLink(parent) && parent.queued);
  }
}
