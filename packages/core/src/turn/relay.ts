import { Subscriber } from "rxjs";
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

/**
 * Runs `handler` on behalf of `subscriber`, and cancels it when the subscriber ends. It is for a policy that keeps
 * state while a turn runs. What has no hook is passed on, and whatever is thrown reaches `error` as a `TurnFailure`.
 *
 * @example new Observable((subscriber) => relay(next, turn, subscriber, { next: (event) => subscriber.next(event) }))
 */
export function relay<T>(handler: Handler<T>, turn: T, subscriber: Subscriber<TurnEvent>, hooks: RelayHooks): void {
  if (subscriber.closed) return;
  const inner = new Relay(subscriber, hooks);
  subscriber.add(inner);
  try {
    handler(turn).subscribe(inner);
  } catch (error) {
    inner.error(error);
  }
}

/** A running turn holds about twenty of these. As closures around an observer, each took several times the memory. */
class Relay extends Subscriber<TurnEvent> {
  readonly #outer: Subscriber<TurnEvent>;
  readonly #hooks: RelayHooks;
  /** The nearest subscriber further out that wants every delta. Not set if this one does. */
  readonly #deltaReader: Subscriber<TurnEvent> | undefined;
  #repeatedType: string | undefined;

  constructor(outer: Subscriber<TurnEvent>, hooks: RelayHooks) {
    super();
    this.#outer = outer;
    this.#hooks = hooks;
    const wantsDeltas = hooks.next !== undefined && !hooks.skipsDeltas;
    this.#deltaReader = wantsDeltas ? undefined : outer instanceof Relay ? (outer.#deltaReader ?? outer) : outer;
  }

  override next(event: TurnEvent): void {
    if (this.closed) return;
    try {
      if (event.type === this.#repeatedType) this.#deltaReader?.next(event);
      else this.#read(event);
    } catch (error) {
      this.error(error);
    }
  }

  protected override _error(error: unknown): void {
    this.#end(() => (this.#hooks.error ? this.#hooks.error(asFailure(error)) : this.#outer.error(error)));
  }

  protected override _complete(): void {
    this.#end(() => (this.#hooks.complete ? this.#hooks.complete() : this.#outer.complete()));
  }

  #read(event: TurnEvent): void {
    if (this.#deltaReader && event.kind === "output" && event.type.endsWith(".delta")) this.#repeatedType = event.type;
    if (this.#hooks.next) this.#hooks.next(event);
    else this.#outer.next(event);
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
