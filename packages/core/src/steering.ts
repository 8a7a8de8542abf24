import type { Observable } from "rxjs";
import type { TurnEvent } from "./turn-event.js";
import type { Item } from "./turn-request.js";

/**
 * What follows a response whose steer the upstream accepted. The transport puts it on the turn's record
 * before it emits the terminal event, and holds the socket until the outcome is known.
 */
export interface Steering {
  readonly accountId: string;
  /** The response that was steered. */
  readonly responseId: string;
  /** The accepted input that has not been handed back, in order. */
  readonly input: readonly Item[];
  /** The events after the terminal one, replayed to each subscriber. It completes when `outcome` is known. */
  readonly notices: Observable<TurnEvent>;
  /**
   * - `started`: a successor is running. A turn with `adopts` reads it.
   * - `pending`: the upstream puts the input before that of the next follow-up.
   * - `failed`: the input was handed back.
   */
  readonly outcome: "started" | "pending" | "failed" | undefined;
  /** Closes the socket, unless a turn has adopted it or it is back in the cache. */
  discard(): void;
}
