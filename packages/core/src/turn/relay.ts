import { Subscriber } from "rxjs";
import { asFailure, type TurnFailure } from "../failure/turn-failure.js";
import type { Handler } from "./turn.js";
import type { TurnEvent } from "./turn-event.js";

/** What a policy does in place of passing a notification on. A hook that throws fails the turn. */
interface Hooks {
  readonly next?: (event: TurnEvent) => void;
  /** `next` needs only the first of a run of deltas. The others, which are most of a turn, then go straight past. */
  readonly skipsDeltas?: true;
  /** Runs after the inner handler has let go of all that it held, so it may start another. */
  readonly error?: (failure: TurnFailure) => void;
  readonly complete?: () => void;
}

/**
 * Runs a handler on behalf of `subscriber`, and cancels it when the subscriber ends.
 * It is how the built-in policies subscribe: one call an event, where an observer object costs five.
 */
export function relay<T>(handler: Handler<T>, turn: T, subscriber: Subscriber<TurnEvent>, hooks: Hooks): void {
  if (subscriber.closed) return;
  const inner = new Relay(subscriber, hooks);
  try {
    handler(turn).subscribe(inner);
  } catch (error) {
    inner.error(error);
  }
}

class Relay extends Subscriber<TurnEvent> {
  readonly #outer: Subscriber<TurnEvent>;
  readonly #hooks: Hooks;
  readonly #onEvent: Hooks["next"];
  /** The nearest subscriber, this one included, that wants every delta. */
  readonly #deltaReader: Subscriber<TurnEvent>;
  #passingType: string | undefined;

  constructor(outer: Subscriber<TurnEvent>, hooks: Hooks) {
    super(outer);
    this.#outer = outer;
    this.#hooks = hooks;
    this.#onEvent = hooks.next;
    const outerReader = #deltaReader in outer ? outer.#deltaReader : outer;
    this.#deltaReader = hooks.next && !hooks.skipsDeltas ? this : outerReader;
  }

  override next(event: TurnEvent): void {
    if (this.isStopped) return;
    try {
      if (event.type === this.#passingType) this.#deltaReader.next(event);
      else this.#read(event);
    } catch (error) {
      this.error(error);
    }
  }

  #read(event: TurnEvent): void {
    if (event.kind === "output" && this.#deltaReader !== this && event.type.endsWith(".delta"))
      this.#passingType = event.type;
    if (this.#onEvent) this.#onEvent(event);
    else this.#outer.next(event);
  }

  protected override _error(error: unknown): void {
    const hook = this.#hooks.error;
    this.#end(() => (hook ? hook(asFailure(error)) : this.#outer.error(error)));
  }

  protected override _complete(): void {
    this.#end(this.#hooks.complete ?? (() => this.#outer.complete()));
  }

  #end(notify: () => void): void {
    try {
      this.unsubscribe();
      notify();
    } catch (error) {
      this.#outer.error(error);
    }
  }
}
