import { type Handler, relay, type Turn, type TurnEvent, type TurnFailure } from "@turnpike/core";
import { Observable } from "rxjs";

/**
 * Runs `handler`, and on a failure whatever `recover` offers in its place.
 * `recover` is asked only while the turn may still be sent, so no caller can repeat output or overrun the sends.
 */
export function orElse<T extends Turn>(
  handler: Handler<T>,
  turn: T,
  recover: (failure: TurnFailure) => Observable<TurnEvent> | undefined,
): Observable<TurnEvent> {
  return new Observable((subscriber) =>
    relay(handler, turn, subscriber, {
      error: (failure) => {
        const instead = turn.record.canSend ? recover(failure) : undefined;
        if (instead) instead.subscribe(subscriber);
        else subscriber.error(failure);
      },
    }),
  );
}
