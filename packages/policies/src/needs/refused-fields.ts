import type { RoutedTurn, TurnFailure } from "@turnpike/core";
import { refusedExtraOf, withoutExtra } from "../translated/refused-extras.js";

/** Fields that cannot change the answer. No other is removed because an upstream refused it. */
const DISPENSABLE: ReadonlySet<string> = new Set([
  "client_metadata",
  "metadata",
  "prompt_cache_key",
  "prompt_cache_options",
  "prompt_cache_retention",
  "safety_identifier",
  "stream_options",
  "user",
]);

/** The backend has at times refused empty instructions too, so these say as little as a sentence can. */
const NEUTRAL_INSTRUCTIONS = "Follow the messages in the input.";

/**
 * The field that an upstream does not take, or cannot do without. A bad value is something else: it is the client's
 * mistake, and says nothing about the next request.
 */
export function refusedFieldOf({ blame, reason, param, message }: TurnFailure): string | undefined {
  if (blame !== "client") return undefined;
  if (reason === "rejected_field" || param === "stream") return param;
  return /^instructions (are|is) required/i.test(message) ? "instructions" : refusedExtraOf(message);
}

/** The turn as an account that refuses `field` takes it, if that leaves the answer the same. Else the turn itself. */
export function adaptField(turn: RoutedTurn, field: string): RoutedTurn {
  const { request, call, via } = turn;
  if (field === "stream") {
    const isStreamOptional = call.streams && via === "http" && request.get("stream") !== true;
    return isStreamOptional ? { ...turn, call: { ...call, streams: false } } : turn;
  }
  if (field === "instructions" && !request.get(field)) {
    return { ...turn, request: request.with({ instructions: NEUTRAL_INSTRUCTIONS }) };
  }
  const without = DISPENSABLE.has(field) ? request.with({ [field]: undefined }) : withoutExtra(turn, field);
  if (without === request) return turn;
  const removedFields = [...(turn.removedFields ?? []), field];
  return { ...turn, request: without, removedFields };
}
