import {
  type Handler,
  type Policy,
  placeTurn,
  type RelayHooks,
  type RoutedTurn,
  relay,
  type Turn,
  type TurnEvent,
  type TurnFailure,
} from "@turnpike/core";
import { interval, Observable, type Subscriber, Subscription } from "rxjs";
import { canHedge } from "./can-hedge.js";

/** One send, and one more in case its socket was stale. Failover belongs to the first line of attempts. */
const HEDGE_SENDS = 2;

export interface HedgeOptions {
  /** How long a turn may be without output. Set it well above the usual wait, or most turns are paid for twice. */
  readonly afterMs: number;
}

/**
 * Sends a turn that has had no output for `afterMs` to a second account too. It keeps whichever gives output first
 * and cancels the other, whose input is charged by estimate.
 *
 * It never hedges a turn that could act upstream (hosted tools, `background`, a `conversation`), one that only a single
 * account can serve, or one that the client has interrupted or steered.
 *
 * @example hedge({ afterMs: 8000 })
 */
export function hedge({ afterMs }: HedgeOptions): Policy {
  if (!(afterMs > 0 && afterMs < 2 ** 31)) throw new RangeError("hedge needs afterMs, in milliseconds and above 0.");
  return (next) => (turn) =>
    turn.call.kind === "create"
      ? new Observable((subscriber) => new Race(next, turn, subscriber).start(afterMs))
      : next(turn);
}

class Race {
  readonly #next: Handler;
  readonly #turn: Turn;
  readonly #subscriber: Subscriber<TurnEvent>;
  readonly #first = new Subscription();
  /** The hedge, and until it starts, the wait for it. */
  readonly #second = new Subscription();
  #state: "waiting" | "racing" | "first only" | "second only" = "waiting";
  /** Kept back while the hedge may still save the turn. */
  #firstFailure: TurnFailure | undefined;

  constructor(next: Handler, turn: Turn, subscriber: Subscriber<TurnEvent>) {
    this.#next = next;
    this.#turn = turn;
    this.#subscriber = subscriber;
    subscriber.add(this.#first);
    subscriber.add(this.#second);
  }

  start(afterMs: number): void {
    // A turn that is between attempts or in the queue has nothing to race, so it is looked at again later.
    this.#second.add(interval(afterMs).subscribe(() => this.#state === "waiting" && this.#startSecond()));
    // Both upstreams would act on a steer, and both would answer it.
    this.#second.add(this.#turn.controls.subscribe({ next: () => this.#dropSecond(), error: () => {} }));
    this.#run(this.#turn, this.#first, {
      next: (event) => {
        if (event.kind === "output" || event.kind === "terminal") this.#dropSecond();
        this.#subscriber.next(event);
      },
      error: (failure) => {
        if (this.#state === "racing" && failure.blame !== "client") this.#firstFailure = failure;
        else this.#subscriber.error(failure);
      },
      complete: () => this.#subscriber.complete(),
    });
  }

  #startSecond(): void {
    const { record } = this.#turn;
    const sent = record.lastSent as RoutedTurn | undefined;
    if (!sent?.account || record.attempts.at(-1)?.endedAt !== undefined || record.committed || !canHedge(sent)) return;
    this.#state = "racing";
    const elsewhere = placeTurn(this.#turn, { only: ({ id }) => id !== sent.account.id });
    const held: TurnEvent[] = [];
    const lose = (notify: () => void): void => (this.#state === "second only" ? notify() : this.#dropSecond());
    this.#run({ ...elsewhere, record: record.forHedge(HEDGE_SENDS) }, this.#second, {
      next: (event) => {
        if (this.#state === "second only") this.#subscriber.next(event);
        else if (event.failure) this.#dropSecond();
        else if (event.kind === "preamble" || event.kind === "out-of-band") held.push(event);
        else {
          this.#state = "second only";
          this.#first.unsubscribe();
          for (const each of [...held.splice(0), event]) this.#subscriber.next(each);
        }
      },
      error: (failure) => lose(() => this.#subscriber.error(failure)),
      complete: () => lose(() => this.#subscriber.complete()),
    });
  }

  #dropSecond(): void {
    if (this.#state === "first only" || this.#state === "second only") return;
    this.#state = "first only";
    this.#second.unsubscribe();
    if (this.#firstFailure) this.#subscriber.error(this.#firstFailure);
  }

  #run(turn: Turn, leg: Subscription, hooks: Required<Omit<RelayHooks, "skipsDeltas">>): void {
    const events = new Observable<TurnEvent>((own) => {
      leg.add(own);
      relay(this.#next, turn, own, { ...hooks, skipsDeltas: true });
    });
    // Only the deltas that skip the hooks, and what a hook throws, come this way.
    events.subscribe({ next: hooks.next, error: (error) => this.#subscriber.error(error) });
  }
}
