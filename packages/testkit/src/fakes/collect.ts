import { asFailure, type TurnEvent, type TurnFailure } from "@turnpike/core";
import { lastValueFrom, type Observable, toArray } from "rxjs";

/** Sends a turn. Resolves with all its events, or rejects with its failure. */
export function collect(events: Observable<TurnEvent>): Promise<TurnEvent[]> {
  return lastValueFrom(events.pipe(toArray()));
}

/** A turn so far. */
export interface Watched {
  readonly events: readonly TurnEvent[];
  /** The type of each event. */
  readonly types: readonly string[];
  readonly state: "running" | "completed" | "failed" | "cancelled";
  readonly failure: TurnFailure | undefined;
  /** Resolves when the turn is no longer running, however it ended. */
  readonly ended: Promise<void>;
  cancel(): void;
}

/** Sends a turn and lets the test look at it, or cancel it, while it runs. */
export function watch(source: Observable<TurnEvent>): Watched {
  const events: TurnEvent[] = [];
  let state: Watched["state"] = "running";
  let failure: TurnFailure | undefined;
  const subscription = source.subscribe({
    next: (event) => events.push(event),
    error: (error) => {
      state = "failed";
      failure = asFailure(error);
    },
    complete: () => {
      state = "completed";
    },
  });
  return {
    events,
    get types(): string[] {
      return events.map(({ type }) => type);
    },
    get state(): Watched["state"] {
      return state;
    },
    get failure(): TurnFailure | undefined {
      return failure;
    },
    ended: new Promise((resolve) => subscription.add(() => resolve())),
    cancel: () => {
      if (state === "running") state = "cancelled";
      subscription.unsubscribe();
    },
  };
}
