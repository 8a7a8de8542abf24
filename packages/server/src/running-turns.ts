import { asFailure, type Handler, type Logger, type TurnObserver } from "@turnpike/core";
import { Observable } from "rxjs";

/** Counts what still uses one config: its turns, and what its observers do after them. */
export class RunningTurns {
  readonly #logger: Logger;
  readonly #waiting: (() => void)[] = [];
  #count = 0;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  /** The subscriber is handed on as it is, so this costs nothing for each event. */
  countSubscriptions(handler: Handler): Handler {
    return (turn) =>
      new Observable((subscriber) => {
        this.#begin();
        subscriber.add(this.#end);
        handler(turn).subscribe(subscriber);
      });
  }

  /** A summary can come after its client has left, a policy's own turn can outlast the client's, and `ended` may be async. */
  countSummaries(observers: readonly TurnObserver[]): TurnObserver[] {
    const awaited = observers.map(
      (observer): TurnObserver => ({
        started: (turn) => observer.started?.(turn),
        ended: (summary, turn) => this.#waitFor(observer.ended(summary, turn)),
        refused: (refusal) => this.#waitFor(observer.refused?.(refusal)),
      }),
    );
    return [...awaited, { started: this.#begin, ended: this.#end }];
  }

  whenIdle(): Promise<void> {
    return new Promise((resolve) => (this.#count === 0 ? resolve() : this.#waiting.push(resolve)));
  }

  #waitFor(work: unknown): void {
    if (!(work instanceof Promise)) return;
    this.#begin();
    work
      .catch((error) => this.#logger.error({ cause: asFailure(error).message }, "A turn observer failed"))
      .finally(this.#end);
  }

  readonly #begin = (): void => void this.#count++;

  readonly #end = (): void => {
    if (--this.#count === 0) while (this.#waiting.length > 0) this.#waiting.pop()?.();
  };
}
