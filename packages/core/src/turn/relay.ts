import { Observable, type Subscriber } from "rxjs";
import { asFailure, type TurnFailure } from "../failure/turn-failure.js";
import type { Handler } from "./turn.js";
import type { TurnEvent } from "./turn-event.js";

/** What a policy does in place of passing a notification on. A hook that throws fails the turn. */
export interface RelayHooks {
  readonly next?: (event: TurnEvent) => void;
  /** `next` needs only the first of a run of deltas. The others, which are most of a turn, then go straight past. */
  readonly skipsDeltas?: true;
  /** Runs after the inner handler has been unsubscribed, so it may start another. */
  readonly error?: (failure: TurnFailure) => void;
  readonly complete?: () => void;
}

type Reader = (event: TurnEvent) => void;

/** Marks a subscriber that `relay` made. It holds the nearest reader further out that wants every delta. */
const DELTA_READER = Symbol("deltaReader");
type Marked = Subscriber<TurnEvent> & { [DELTA_READER]?: Reader };

/**
 * Runs `handler` on behalf of `subscriber`, and cancels it when the subscriber ends. It is for a policy that keeps
 * state while a turn runs. What has no hook is passed on, and whatever is thrown reaches `error` as a `TurnFailure`.
 *
 * @example new Observable((subscriber) => relay(next, turn, subscriber, { next: (event) => subscriber.next(event) }))
 */
export function relay<T>(handler: Handler<T>, turn: T, subscriber: Subscriber<TurnEvent>, hooks: RelayHooks): void {
  if (subscriber.closed) return;
  const read = hooks.next ?? ((event: TurnEvent): void => subscriber.next(event));
  const wantsDeltas = hooks.next !== undefined && !hooks.skipsDeltas;
  const outerReader = (subscriber as Marked)[DELTA_READER];
  let inner: Marked;
  let repeatedType: string | undefined;

  const end = (notify: () => void): void => {
    try {
      inner.unsubscribe();
      notify();
    } catch (error) {
      subscriber.error(error);
    }
  };
  const next: Reader = (event) => {
    if (inner.closed) return;
    try {
      if (wantsDeltas) read(event);
      else if (event.type === repeatedType) outerReader ? outerReader(event) : subscriber.next(event);
      else {
        if (event.kind === "output" && event.type.endsWith(".delta")) repeatedType = event.type;
        read(event);
      }
    } catch (error) {
      inner.error(error);
    }
  };
  // `subscribe` gives its subscription back too late for a handler that ends at once. This way has it from the start.
  new Observable<TurnEvent>((own) => {
    inner = own;
    // Given as an observer's `next`, it would be three calls further from each event.
    inner.next = next;
    inner[DELTA_READER] = wantsDeltas ? next : (outerReader ?? next);
    subscriber.add(inner);
    handler(turn).subscribe(inner);
  }).subscribe({
    error: (error) => end(() => (hooks.error ? hooks.error(asFailure(error)) : subscriber.error(error))),
    complete: () => end(hooks.complete ?? (() => subscriber.complete())),
  });
}
