import type { Observable } from "rxjs";
import type { Account } from "../ports/account.js";
import { TurnEvent } from "./turn-event.js";
import type { Item, TurnRequest } from "./turn-request.js";

/**
 * What follows a response that ends with a steer accepted, or with a steer or an inject not yet answered. The transport
 * puts it on the terminal event, and holds the socket until the outcome is known.
 */
export interface Steering {
  /** Whose socket it is. A reload may since have removed it. */
  readonly account: Account;
  /** The response that was steered. */
  readonly responseId: string;
  /** The accepted input that has not been handed back, in order. */
  readonly input: readonly Item[];
  /** The events after the terminal one, replayed to each subscriber. It completes when `outcome` is known. */
  readonly notices: Observable<TurnEvent>;
  /**
   * - `started`: a successor is running. A turn with `adopts` reads it.
   * - `pending`: the upstream puts the input before that of the next follow-up.
   * - `failed`: nothing follows. The endpoint hands back any input that was not used.
   */
  readonly outcome: "started" | "pending" | "failed" | undefined;
  /** Closes the socket, unless a turn has adopted it or it is back in the cache. */
  discard(): void;
}

/** Hands a steer's input back to the client, who can send it again. `id` is the upstream's, if it had accepted the steer. */
export function steerFailed(
  frame: TurnRequest,
  error: { type: string; code: string; message: string },
  id?: string,
): TurnEvent {
  const steer = { id, previous_response_id: frame.previousResponseId, input: frame.get("input") };
  return TurnEvent.of({ type: "response.steer.failed", sequence_number: 0, steer, error });
}

/** On this code a client sends the input in its next create. */
const ALREADY_COMPLETED = {
  code: "response_already_completed",
  message: "That response is not running on this socket. Send the input with response.create.",
};

/** Hands an inject's input back to the client. By default the reason is that its response has ended. */
export function injectFailed(
  frame: TurnRequest,
  error: { code: string; message: string } = ALREADY_COMPLETED,
): TurnEvent {
  const returned = { response_id: frame.get("response_id"), input: frame.get("input") };
  return TurnEvent.of({ type: "response.inject.failed", sequence_number: 0, ...returned, error });
}
