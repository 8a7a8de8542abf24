import {
  DEFAULT_LIMITS,
  type Handler,
  hasConversation,
  type OwnerStore,
  type Policy,
  relay,
  type Turn,
  type TurnEvent,
  type TurnFailure,
  withFixedSession,
} from "@turnpike/core";
import { defer, mergeMap, Observable, type Subscriber } from "rxjs";
import { ParentSearch, type Sources } from "./find-parent.js";
import { History } from "./history.js";
import { mayReferToItems, putItemsIn } from "./item-references.js";
import { rememberAnswer } from "./remember-answer.js";
import { isInMemory } from "./remembered-response.js";
import { type Parent, TurnContinuation } from "./turn-continuation.js";
import type { TurnMemory } from "./turn-memory.js";

export interface HistoryOptions {
  readonly history?: History;
  /** Knows the stored responses that history does not, such as those from before a restart. */
  readonly owners?: OwnerStore;
  /** The largest input that is put together from the history store, or from `item_reference`s. Default: 256 MiB. */
  readonly maxInputBytes?: number;
}

/**
 * Lets a follow-up go to any socket or account, and remembers each answer.
 *
 * Inside it, `turn.request` has the full input, which is put together only if someone reads it. The transport still
 * sends a delta to a connection that holds the parent, also for a client that resent everything. An id that is unknown,
 * or another client's, gets `previous_response_not_found`. Place it outside `recoverFirstFrame`.
 */
export function expandHistory(options: HistoryOptions = {}): Policy {
  const { history = new History(), owners, maxInputBytes = DEFAULT_LIMITS.maxMessageBytes } = options;
  const sources: Sources = { history, owners, maxInputBytes };
  return (next) => (turn) => {
    const { call, client } = turn;
    if (hasConversation(call))
      return new Observable((subscriber) => new TurnWithHistory(next, sources, subscriber).start(turn));
    if (call.kind !== "delete" || !call.responseId) return next(turn);
    const { responseId } = call;
    return defer(() => history.delete(client.id, responseId)).pipe(mergeMap(() => next(turn)));
  };
}

/** Handles one turn: replaces its `item_reference`s with the items, finds its parent, and remembers its answer. */
class TurnWithHistory {
  readonly #next: Handler;
  readonly #sources: Sources;
  readonly #subscriber: Subscriber<TurnEvent>;
  readonly #memory: TurnMemory;

  constructor(next: Handler, sources: Sources, subscriber: Subscriber<TurnEvent>) {
    this.#next = next;
    this.#sources = sources;
    this.#subscriber = subscriber;
    this.#memory = sources.history.memoryForTurn();
    subscriber.add(() => this.#memory.release());
  }

  start(turn: Turn): void {
    const { history, maxInputBytes } = this.#sources;
    this.#then(
      () => (mayReferToItems(turn, history) ? putItemsIn(turn, history, this.#memory, maxInputBytes) : turn),
      (whole) => {
        const parentId = whole.request.previousResponseId;
        if (parentId === undefined) this.#send(whole);
        else this.#follow(whole, parentId);
      },
    );
  }

  #follow(turn: Turn, parentId: string): void {
    const search = new ParentSearch(this.#sources, turn, parentId, this.#memory);
    this.#then(
      () => search.find(),
      (parent) => this.#send(turn, parent, search),
    );
  }

  #send(asked: Turn, parent?: Parent, search?: ParentSearch): void {
    const { history } = this.#sources;
    const subscriber = this.#subscriber;
    // Without its history, a follow-up needs the parent's own socket, whatever session the client is in now.
    const joinsParent = parent && (asked.session === undefined || !isInMemory(parent.response));
    const turn = withFixedSession(asked, joinsParent ? parent.response.location.sessionKey : undefined);
    const continuation = new TurnContinuation(turn, history, parent);
    let saving: Promise<void> | undefined;
    relay(this.#next, { ...turn, request: continuation.request, continuation }, subscriber, {
      skipsDeltas: true,
      next: (event) => {
        if (event.kind !== "terminal") return subscriber.next(event);
        saving = rememberAnswer(event, continuation, history, this.#memory);
        const end = (): void => this.#end(event);
        if (saving) saving.then(end, end);
        else end();
      },
      complete: () => saving || subscriber.complete(),
      error: (failure) => {
        if (saving) return;
        if (!search || !parent?.canLoad || !isMiss(failure) || turn.record.committed) return this.#fail(failure);
        // The id alone was not enough. Load the conversation from the store and resend, at no cost to the turn's sends.
        turn.record.refundSend();
        this.#then(
          () => search.load(),
          (loaded) => this.#send(asked, loaded),
        );
      },
    });
  }

  /** Frees the turn's memory before the client sees the ending, since its next turn may start at once. */
  #end(ending: TurnEvent): void {
    this.#memory.release();
    this.#subscriber.next(ending);
    this.#subscriber.complete();
  }

  /** Like `await`, but synchronous when `work` returns no promise, as for most turns. */
  #then<Result>(work: () => Result | Promise<Result>, use: (result: Result) => void): void {
    const fail = (error: unknown): void => this.#fail(error);
    try {
      const result = work();
      if (result instanceof Promise) result.then(use).catch(fail);
      else use(result);
    } catch (error) {
      fail(error);
    }
  }

  #fail(error: unknown): void {
    if (isMiss(error as TurnFailure)) this.#sources.history.counts.misses++;
    this.#subscriber.error(error);
  }
}

function isMiss({ code }: TurnFailure): boolean {
  return code === "previous_response_not_found";
}
