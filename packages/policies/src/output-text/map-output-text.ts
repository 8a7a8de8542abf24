import { type Policy, relay, type Turn, type TurnEvent } from "@turnpike/core";
import { Observable } from "rxjs";
import { type ChangePiece, MappedResponse } from "./mapped-response.js";

export interface OutputTextOptions {
  /**
   * Lets text stream. It is called once for each text, and its results, joined, must equal `change` of the whole.
   * Default: each text is held until it is complete, and then sent as one delta.
   */
  readonly inPieces?: () => ChangePiece;
}

/**
 * Changes the text that the model writes (messages, refusals and reasoning) in every copy that a client can read:
 * deltas, finished parts and items, the terminal event, and a stored response or its input items that are read later.
 * Tool arguments and annotations are not covered. A follow-up by id still gives the model its original text.
 *
 * @example mapOutputText((text) => text.replaceAll("colour", "color"))
 */
export function mapOutputText(change: (text: string) => string, options: OutputTextOptions = {}): Policy {
  const { inPieces = () => atTheEnd(change) } = options;
  return (next) => (turn) =>
    new Observable((subscriber) => {
      const { fromStart, startingAfter } = withoutResume(turn);
      const isNew = (event: TurnEvent): boolean =>
        event.kind === "terminal" || (event.get<number>("sequence_number") ?? Infinity) > startingAfter;
      const response = new MappedResponse(change, inPieces, (event) => {
        if (startingAfter < 0 || isNew(event)) subscriber.next(event);
      });
      relay(next, fromStart, subscriber, {
        next: (event) => response.next(event),
        error: (failure) => subscriber.error(response.changeFailure(failure)),
      });
    });
}

function atTheEnd(change: (text: string) => string): ChangePiece {
  let whole = "";
  return (piece, isLast) => {
    whole += piece;
    return isLast && whole !== "" ? change(whole) : "";
  };
}

/** A stream that is resumed could begin in the middle of a match, so it is read from its start and cut afterwards. */
function withoutResume(turn: Turn): { fromStart: Turn; startingAfter: number } {
  const { call } = turn;
  const [path, query] = call.kind === "retrieve" ? call.path.split(/\?(.*)/s) : [];
  if (!query) return { fromStart: turn, startingAfter: -1 };
  const parameters = new URLSearchParams(query);
  const startingAfter = Number.parseInt(parameters.get("starting_after") ?? "", 10);
  parameters.delete("starting_after");
  const fromStart = { ...turn, call: { ...call, path: `${path}?${parameters}` } };
  return { fromStart, startingAfter: Number.isNaN(startingAfter) ? -1 : startingAfter };
}
