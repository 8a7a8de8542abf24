import { type Turn, TurnEvent, type TurnFailure } from "@turnpike/core";
import { concatMap, finalize, find, from, type Subscriber, timer } from "rxjs";
import { HeldEvents } from "./held-events.js";
import { type ToolCall, wholeCallsIn } from "./tool-call.js";
import { callUnchecked, judge, refusedEnding, type ToolCallCheck } from "./verdict.js";

/** How long a refused turn reads on, for the terminal event that tells its usage. */
const USAGE_WAIT_MS = 2000;

export interface Guard {
  readonly check: ToolCallCheck;
  readonly timeoutMs: number;
  readonly maxHeldBytes: number;
}

/** An event, or the end of the events. A failure can have an event too: the upstream's own, which the client is shown. */
interface Arrival {
  readonly event: TurnEvent | undefined;
  readonly end?: () => void;
}

/** Lets one turn's events through in order, each only when the check has allowed every whole call in it. */
export class GuardedTurn {
  readonly #guard: Guard;
  readonly #turn: Turn;
  readonly #subscriber: Subscriber<TurnEvent>;
  readonly #held: HeldEvents;
  readonly #allowed = new Set<string>();
  /** A transport that is paused still emits what it has already read. */
  #waiting: Arrival[] | undefined;
  #waitingBytes = 0;
  #refusal: TurnFailure | undefined;

  constructor(guard: Guard, turn: Turn, subscriber: Subscriber<TurnEvent>) {
    this.#guard = guard;
    this.#turn = turn;
    this.#subscriber = subscriber;
    this.#held = new HeldEvents((event) => subscriber.next(event));
  }

  next(event: TurnEvent): void {
    this.#take({ event });
  }

  error(failure: TurnFailure): void {
    const event = failure.original && TurnEvent.fromBytes(failure.original);
    this.#take({ event, end: () => this.#subscriber.error(failure) });
  }

  complete(): void {
    this.#take({ event: undefined, end: () => this.#subscriber.complete() });
  }

  #take(arrival: Arrival): void {
    const { event, end } = arrival;
    if (this.#subscriber.closed) return;
    if (this.#refusal) {
      if (end || event?.kind === "terminal") this.#endRefused(this.#refusal, event);
      return;
    }
    if (this.#waiting) {
      this.#waiting.push(arrival);
      if (event?.kind !== "terminal") this.#waitingBytes += event?.bytes.length ?? 0;
    } else {
      const unchecked = event ? wholeCallsIn(event).filter((call) => !this.#allowed.has(keyOf(call))) : [];
      if (unchecked.length > 0) this.#ask(unchecked, arrival);
      else this.#pass(arrival);
    }
    const { maxHeldBytes } = this.#guard;
    if (this.#waitingBytes + this.#held.bytes <= maxHeldBytes || this.#refusal) return;
    this.#refuse(callUnchecked(`More than ${maxHeldBytes} bytes of events were waiting for its check (maxHeldBytes).`));
  }

  #pass({ event, end }: Arrival): void {
    if (end) this.#held.end();
    else if (event) this.#held.add(event);
    end?.();
  }

  #ask(calls: readonly ToolCall[], arrival: Arrival): void {
    const { check, timeoutMs } = this.#guard;
    const { flow } = this.#turn;
    const keys = calls.map(keyOf);
    this.#waiting = [arrival];
    flow.pause();
    const verdict = from(calls).pipe(
      concatMap((call) => judge(() => check(call, this.#turn), timeoutMs)),
      find((refused) => refused !== undefined),
      finalize(() => flow.resume()),
    );
    const proceed = (refused: TurnFailure | undefined): void => {
      if (this.#refusal) return;
      if (refused) this.#refuse(refused);
      else this.#allow(keys);
    };
    this.#subscriber.add(verdict.subscribe(proceed));
  }

  #takeWaiting(): void {
    const waiting = this.#waiting ?? [];
    this.#waiting = undefined;
    this.#waitingBytes = 0;
    try {
      for (const arrival of waiting) this.#take(arrival);
    } catch (error) {
      this.#subscriber.error(error);
    }
  }

  #allow(keys: readonly string[]): void {
    for (const key of keys) this.#allowed.add(key);
    this.#takeWaiting();
  }

  #refuse(failure: TurnFailure): void {
    this.#refusal = failure;
    this.#subscriber.add(timer(USAGE_WAIT_MS).subscribe(() => this.#endRefused(failure, undefined)));
    this.#takeWaiting();
  }

  #endRefused(failure: TurnFailure, upstreams: TurnEvent | undefined): void {
    this.#subscriber.next(refusedEnding(failure, upstreams));
    this.#subscriber.complete();
  }
}

/** A call that comes again is checked again, unless nothing but its status differs. */
function keyOf({ status: _changes, ...call }: ToolCall): string {
  return JSON.stringify(call);
}
