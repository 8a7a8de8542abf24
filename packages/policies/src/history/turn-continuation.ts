import {
  arrayOf,
  type Continuation,
  contentOf,
  type Peer,
  parentNotFound,
  socketKeyOf,
  type Turn,
  type TurnRequest,
} from "@turnpike/core";
import type { History } from "./history.js";
import { namesAccountData } from "./names-account-data.js";
import { chainOf, contextOf, isInMemory, type RememberedResponse } from "./remembered-response.js";
import { digestSettings, type Extension, findExtension } from "./resent-request.js";

/** What is known of a request that names no parent. */
export interface Recognition {
  /** The digest is made when it is first needed, which is after the answer unless the input extends the last. */
  readonly settings: () => string;
  readonly extension: Extension | undefined;
}

/** The response that a follow-up names. */
export interface Parent {
  readonly response: RememberedResponse;
  /** Whether the account that made it would load it by its id. */
  readonly isStored: boolean;
  /** Its context is not in memory, but will be loaded if the turn goes where the id alone is not enough. */
  readonly canLoad: boolean;
}

/** Knows a turn's parent, and decides for each connection whether to send the whole conversation or a delta. */
export class TurnContinuation implements Continuation {
  /** The client's request, with its full input where that is in memory. */
  readonly request: TurnRequest;
  /** The turn as its client sent it. */
  readonly turn: Turn;
  readonly parent: Parent | undefined;
  /** Whether an upstream was given some other input than the client's. */
  wasRewritten = false;
  readonly #history: History;
  readonly #lacksContext: boolean;
  #recognition: Recognition | undefined;
  #isPinned: boolean | undefined;
  #wasRebuilt = false;

  constructor(turn: Turn, history: History, parent: Parent | undefined) {
    this.turn = turn;
    this.parent = parent;
    this.#history = history;
    this.#lacksContext = parent !== undefined && !isInMemory(parent.response);
    this.request =
      parent && !this.#lacksContext
        ? turn.request
            .with({ previous_response_id: undefined })
            .withRaw("input", () => arrayOf([...contextOf(parent.response), this.input]))
        : turn.request;
  }

  get accountId(): string | undefined {
    return this.parent?.response.location.accountId;
  }

  /** The items that the client sent. Each read joins an input that is in pieces, so do not keep the result. */
  get input(): Buffer {
    return contentOf(this.turn.request.rawInput());
  }

  isPinned(): boolean {
    const { parent } = this;
    if (!parent || this.accountId === undefined) return false;
    // An unstored response is not pinned: `previous_response_not_found` gets its history from the client.
    if (this.#lacksContext) return parent.isStored && !parent.canLoad;
    this.#isPinned ??=
      namesAccountData(this.input) || chainOf(parent.response).some(({ content }) => namesAccountData(content.input));
    return this.#isPinned;
  }

  /** Gives a delta if the peer has the rest, whether the client named a parent or resent the whole conversation. */
  requestFor(request: TurnRequest, peer: Peer): TurnRequest {
    const { parent } = this;
    if (parent && this.#lacksContext) return this.#knows(peer, parent) ? request : this.#whole(request);
    if (this.#noteRewrite(request)) return this.#whole(request);
    if (parent) {
      if (!this.#knows(peer, parent)) return this.#whole(request);
      return request.withFieldsOf(this.turn.request, ["input", "previous_response_id"]);
    }

    const extension = peer.lastResponseId === undefined ? undefined : this.recognise().extension;
    if (!extension?.parentRequest.wasSentUnchanged || !this.#lastMade(peer, extension.parent)) return request;
    return request
      .with({ previous_response_id: extension.parent.id })
      .withRaw("input", () => arrayOf([extension.added]));
  }

  inFull(): Continuation | undefined {
    if (this.#lacksContext && !this.parent?.canLoad) return undefined;
    return {
      accountId: this.accountId,
      isPinned: () => this.isPinned(),
      requestFor: (request) => {
        this.#noteRewrite(request);
        return this.#whole(request);
      },
      inFull: () => undefined,
    };
  }

  /** Finds out whether a request that names no parent goes on from the last one on its socket. */
  recognise(input?: Buffer): Recognition {
    if (this.#recognition) return this.#recognition;
    let digest: string | undefined;
    const settings = (): string => (digest ??= digestSettings(this.turn.request));
    const last = this.#history.lastResent(socketKeyOf(this.turn));
    const found = last && findExtension(last, settings, input ?? this.input);
    this.#recognition = { settings, extension: found && { ...found, added: this.#detached(found.added) } };
    return this.#recognition;
  }

  /** The end of the input, in a form that keeps no joined copy of all of it alive while the turn runs. */
  #detached(end: Buffer): Buffer {
    const lastPart = this.turn.request.inputParts().at(-1) as Buffer;
    return lastPart.length >= end.length ? lastPart.subarray(-end.length) : Buffer.from(end);
  }

  #noteRewrite(request: TurnRequest): boolean {
    const isRewritten = !request.sharesField(this.request, "input") || request.previousResponseId !== undefined;
    this.wasRewritten ||= isRewritten;
    return isRewritten;
  }

  #whole(request: TurnRequest): TurnRequest {
    if (!this.parent) return request;
    if (this.#lacksContext) throw parentNotFound(this.parent.response.id);
    if (!this.#wasRebuilt) this.#history.counts.rebuilds++;
    this.#wasRebuilt = true;
    return request;
  }

  /** Whether this was the peer's last response. Ids can repeat across accounts and sockets, so those are compared too. */
  #lastMade(peer: Peer, { id, location }: RememberedResponse): boolean {
    if (peer.lastResponseId !== id || peer.accountId !== (location.accountId ?? peer.accountId)) return false;
    return location.socketKey === socketKeyOf(this.turn);
  }

  #knows(peer: Peer, { response, isStored }: Parent): boolean {
    return this.#lastMade(peer, response) || (isStored && peer.accountId === response.location.accountId);
  }
}
