import { TurnEvent } from "../turn/turn-event.js";

/**
 * Reads one message of an upstream's stream. JSON without a `type` is an error if it has an `error`. Otherwise it is
 * nothing that a client would read, such as a stray Chat Completions chunk, and there is no event.
 *
 * @throws TurnFailure for anything else.
 */
export function readUpstreamEvent(bytes: Buffer): TurnEvent | undefined {
  try {
    return TurnEvent.fromBytes(bytes);
  } catch (malformed) {
    let json: { type?: unknown; error?: unknown } | null;
    try {
      json = JSON.parse(String(bytes));
    } catch {
      throw malformed;
    }
    if (json?.type !== undefined && json.type !== null) throw malformed;
    return json?.error ? TurnEvent.of({ ...json, type: "error" }) : undefined;
  }
}
