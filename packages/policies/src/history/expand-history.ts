import {
  contentOf,
  type Handler,
  hasConversation,
  type OwnerStore,
  type Policy,
  parentNotFound,
  relay,
  socketKeyOf,
  type Turn,
  type TurnEvent,
  withFixedSession,
} from "@turnpike/core";
import { defer, from, mergeMap, Observable } from "rxjs";
import { History } from "./history.js";
import { isStored } from "./is-stored.js";
import { isLink, type Parent } from "./remembered-response.js";
import { TurnContinuation } from "./turn-continuation.js";

export interface HistoryOptions {
  readonly history?: History;
  /** Knows the stored responses that history does not, such as those from before a restart. */
  readonly owners?: OwnerStore;
}

/**
 * Lets a follow-up go to any socket or account, and remembers each answer.
 *
 * Inside it, `turn.request` has the full input, which is put together only if someone reads it. The transport still
 * sends a delta to a connection that holds the parent, also for a client that resent everything. An id that is unknown,
 * or another client's, gets `previous_response_not_found`. Place it outside `recoverFirstFrame`.
 */
export function expandHistory({ history = new History(), owners }: HistoryOptions = {}): Policy {
  const storedParent = async (clientId: string, id: string, known: Parent | undefined): Promise<Parent> => {
    const owner = await owners?.get(id);
    if (known && (!owner || owner.clientId === clientId)) return known;
    // The upstream has given the id out again, so naming it there would continue another client's conversation.
    if (known && isLink(known)) return { ...known, isStored: false };
    if (owner?.clientId !== clientId) throw parentNotFound(id);
    return { id, accountId: owner.accountId, isStored: true, sessionKey: undefined };
  };

  return (next) => (turn) =>
    defer(() => {
      const { call, client } = turn;
      if (call.kind === "delete" && call.responseId) history.forget(client.id, call.responseId);
      if (!hasConversation(call)) return next(turn);
      const parentId = turn.request.previousResponseId;
      const parent = parentId === undefined ? undefined : history.find(client.id, parentId, () => socketKeyOf(turn));
      if (parentId === undefined || parent?.isStored === false) return follow(next, turn, history, parent);
      return from(storedParent(client.id, parentId, parent)).pipe(
        mergeMap((stored) => follow(next, turn, history, stored)),
      );
    });
}

function follow(next: Handler, asked: Turn, history: History, parent: Parent | undefined): Observable<TurnEvent> {
  // Without its history, a follow-up needs the parent's own socket, whatever session the client is in now.
  const joinsParent = parent && (asked.session === undefined || !isLink(parent));
  const turn = withFixedSession(asked, joinsParent ? parent.sessionKey : undefined);
  const thread = new TurnContinuation(turn, history, parent);
  return new Observable((subscriber) =>
    relay(next, { ...turn, request: thread.request, continuation: thread }, subscriber, {
      skipsDeltas: true,
      next: (event) => {
        if (event.kind === "terminal" && isWorthRemembering(event, turn)) remember(event, turn, thread, history);
        subscriber.next(event);
      },
    }),
  );
}

function isWorthRemembering({ type, origin, answeredLocally }: TurnEvent, { via, request }: Turn): boolean {
  if (type !== "response.completed" && type !== "response.incomplete") return false;
  // No follow-up can name an unstored HTTP response, and off a socket no delta can be made of it.
  return (
    via === "websocket" ||
    request.get("store") !== false ||
    answeredLocally ||
    origin?.account.transport === "websocket"
  );
}

function remember(event: TurnEvent, turn: Turn, thread: TurnContinuation, history: History): void {
  const id = event.responseId;
  if (id === undefined) return;
  const { origin, steering } = event;
  const link = thread.remember(
    { id, accountId: origin?.account.id, isStored: isStored(event, turn) },
    contentOf(event.response?.raw("output")),
  );
  if (!link) return;
  steering?.notices.subscribe({
    next: ({ type }) => {
      // An inject that was taken at the last moment is in the upstream's context, and not in this link.
      if (type !== "response.inject.created") return;
      history.forget(turn.client.id, id);
      history.addBare(turn.client.id, link);
    },
    complete: () => {
      if (steering.outcome === "pending")
        history.addQueued(link, contentOf(Buffer.from(JSON.stringify(steering.input))));
    },
  });
}
