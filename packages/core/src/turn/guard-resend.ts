import { isDeepStrictEqual } from "node:util";
import { Observable } from "rxjs";
import { renderFailure } from "../failure/render.js";
import { TurnFailure } from "../failure/turn-failure.js";
import { withParts } from "./chain-parts.js";
import { startFork } from "./fork-turn.js";
import { relay } from "./relay.js";
import type { Handler, RoutedTurn, Turn } from "./turn.js";
import type { TurnEvent } from "./turn-event.js";
import type { TurnRecord } from "./turn-record.js";

/** A subscription that failed or was cancelled. */
interface EarlierTry {
  readonly turn: Turn;
  readonly failure: TurnFailure | undefined;
}

const ONE_RESPONSE =
  "Retry or fall back only before output, as with timeout({ first }). " +
  "For an answer that the client does not see, send next(forkTurn(turn)).pipe(ignoreElements()).";

const guardedHandlers = new WeakSet<object>();

/**
 * Makes a handler safe to subscribe to again, so that even an unlimited `retry()` can neither repeat output nor loop for ever.
 *
 * Output commits the turn, and each failure uses up a send. A changed request gets sends of its own. When the turn is
 * committed, out of sends or time, or unchanged after a refusal, a subscriber gets the last failure as a terminal
 * event. A second response cannot follow output. A handler that is guarded already comes back as it is.
 */
export function guardResend<T extends Turn>(next: Handler<T>): Handler<T> {
  const guarded = guardedHandlers.has(next) ? next : withParts(guard(next), next, "guardResend");
  guardedHandlers.add(guarded);
  return guarded;
}

function guard<T extends Turn>(next: Handler<T>): Handler<T> {
  const earlierTries = new WeakMap<TurnRecord, EarlierTry>();
  const guarded: Handler<T> = (turn) => {
    if (turn.isNewFork) return startFork(guarded, turn);
    return new Observable<TurnEvent>((subscriber) => {
      const { record } = turn;
      const earlier = earlierTries.get(record);
      if (earlier && hasNewRequest(turn, earlier.turn)) record.renewSends();
      const obstacle = whyNotSend(turn, earlier);
      if (obstacle) {
        subscriber.next(renderFailure(obstacle).frame());
        return subscriber.complete();
      }
      const { sends } = record;
      let failed: TurnFailure | undefined;
      let created: TurnEvent | undefined;
      let hasOutput = false;
      subscriber.add(() => failed || record.committed || earlierTries.set(record, { turn, failure: undefined }));
      relay(next, turn, subscriber, {
        skipsDeltas: true,
        next: (event) => {
          if (event.type === "response.created") {
            if (hasOutput && event.responseId !== created?.responseId) throw secondResponse(record);
            created = event;
          }
          hasOutput ||= event.kind === "output";
          if (event.kind === "terminal") record.lastFailure = event.failure;
          if (event.kind === "output" || (event.kind === "terminal" && !event.failure)) record.commit();
          subscriber.next(event);
        },
        error: (failure) => {
          record.countFailedTry(sends);
          failed = record.committed ? failure.with({ phase: "output" }) : failure;
          record.lastFailure = failed;
          earlierTries.set(record, { turn, failure: failed });
          subscriber.error(failed);
        },
      });
    });
  };
  return guarded;
}

function whyNotSend(turn: Turn, earlier: EarlierTry | undefined): TurnFailure | undefined {
  const { record } = turn;
  // A steered successor is committed from the start, but must still be subscribed to once.
  if (turn.adopts && record.sends === 0) return undefined;
  if (earlier && isFinal(earlier) && isUnchanged(turn, earlier.turn)) return earlier.failure;
  if (record.canSend) return undefined;
  const message = record.committed
    ? `A policy sent a turn that has already had its output. ${ONE_RESPONSE}`
    : "The turn was not sent again: it is out of sends or time.";
  return record.lastFailure ?? new TurnFailure({ blame: "gateway", phase: "output", message });
}

/** If the first response broke off, the client is told why, as it would be with no policy. */
function secondResponse({ lastFailure }: TurnRecord): TurnFailure {
  if (lastFailure?.phase === "output") return lastFailure;
  const message = `A policy began a second response after the first had output. ${ONE_RESPONSE}`;
  return new TurnFailure({ blame: "gateway", phase: "output", message });
}

/**
 * Whether the failure should end the turn if the same request is sent again. Waiting can mend a 429. And where one
 * account lacks a file or a field, another may have it, so such a refusal is final only outside account selection.
 */
function isFinal({ turn, failure }: EarlierTry): boolean {
  if (failure?.blame !== "client" || failure.status === 429) return false;
  return failure.reason === "refused" || !hasAccount(turn);
}

function hasAccount(turn: Turn): boolean {
  return (turn as Partial<RoutedTurn>).account !== undefined;
}

/** Once an account is chosen, a request differs by account and by repair, which is no reason for more sends. */
function hasNewRequest(turn: Turn, earlier: Turn): boolean {
  return !hasAccount(turn) && !hasSameRequest(turn, earlier);
}

function hasSameRequest({ request }: Turn, earlier: Turn): boolean {
  return request === earlier.request || request.bytes().equals(earlier.request.bytes());
}

/** A policy that tries again may build its copy of the turn anew, so equal parts count as unchanged. */
function isUnchanged(turn: Turn, earlier: Turn): boolean {
  return (Object.keys(turn) as (keyof Turn)[]).every((part) => {
    if (part === "request") return hasSameRequest(turn, earlier);
    return part === "client" || part === "headers"
      ? isDeepStrictEqual(turn[part], earlier[part])
      : turn[part] === earlier[part];
  });
}
