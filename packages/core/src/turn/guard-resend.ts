import { Observable } from "rxjs";
import { renderFailure } from "../failure/render.js";
import { TurnFailure } from "../failure/turn-failure.js";
import { relay } from "./relay.js";
import type { Handler, Turn } from "./turn.js";
import type { TurnEvent } from "./turn-event.js";

const guardedHandlers = new WeakSet<object>();

/**
 * Makes a handler safe to subscribe to again. Output commits the turn, and each failure uses up a send.
 * Once the turn is committed, or out of sends or time, a subscriber gets the last failure as a terminal event
 * and then completion, so that even a bare `retry()` can neither repeat output nor spin.
 * A handler that is guarded already comes back as it is.
 */
export function guardResend<T extends Turn>(next: Handler<T>): Handler<T> {
  const guarded = guardedHandlers.has(next) ? next : guard(next);
  guardedHandlers.add(guarded);
  return guarded;
}

function guard<T extends Turn>(next: Handler<T>): Handler<T> {
  return (turn) =>
    new Observable<TurnEvent>((subscriber) => {
      const { record } = turn;
      const { sends } = record;
      // A steered successor is born committed, and still has its one subscription to come.
      const isFirstAdoption = turn.adopts !== undefined && sends === 0;
      if (!record.canSend && !isFirstAdoption) {
        subscriber.next(renderFailure(record.lastFailure ?? cannotResend()).frame());
        return subscriber.complete();
      }
      relay(next, turn, subscriber, {
        skipsDeltas: true,
        next: (event) => {
          if (event.kind === "output" || (event.kind === "terminal" && !event.failure)) record.commit();
          subscriber.next(event);
        },
        error: (failure) => {
          record.countFailedTry(sends);
          record.lastFailure = record.committed ? failure.with({ phase: "output" }) : failure;
          subscriber.error(record.lastFailure);
        },
      });
    });
}

function cannotResend(): TurnFailure {
  const message = "The turn was not sent again: it has had its output, or it is out of sends or time.";
  return new TurnFailure({ blame: "gateway", phase: "output", message });
}
