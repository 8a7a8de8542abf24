import { type Handler, relay, type Turn, type TurnEvent, type TurnFailure } from "@turnpike/core";
import { Observable } from "rxjs";

/** Gives the events to go on with, or nothing to let the failure stand. */
type Recover = (failure: TurnFailure) => Observable<TurnEvent> | undefined;

/** Runs `handler`, and on any failure whatever `recover` offers in its place. */
export function onFailure<T extends Turn>(handler: Handler<T>, turn: T, recover: Recover): Observable<TurnEvent> {
  return new Observable((subscriber) =>
    relay(handler, turn, subscriber, {
      error: (failure) => {
        const instead = recover(failure);
        if (instead) instead.subscribe(subscriber);
        else subscriber.error(failure);
      },
    }),
  );
}

/** Like `onFailure`, but only while the turn may still be sent, so no caller can repeat output or overrun the sends. */
export function orElse<T extends Turn>(handler: Handler<T>, turn: T, recover: Recover): Observable<TurnEvent> {
  return onFailure(handler, turn, (failure) => (turn.record.canSend ? recover(failure) : undefined));
}
