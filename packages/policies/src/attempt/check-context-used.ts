import { type Turn, type TurnEvent, TurnFailure } from "@turnpike/core";

/**
 * Many compatible servers ignore `conversation` and `previous_response_id`, and answer without the earlier turns.
 * Their `response.created` gives that away, while the turn can still be sent again.
 *
 * @throws TurnFailure if the response neither names the context that the request named, nor is stored.
 */
export function checkContextUsed(created: TurnEvent, { request, record }: Turn): void {
  const isIgnored = (field: string): boolean => {
    const [echo, store] = [created.response?.get(field), created.response?.get("store")];
    if (echo || store === true) return false;
    // Servers that do keep context may leave out both fields, so silence is no evidence.
    return (store === false || echo === null) && request.get("store") !== false;
  };
  const { body, transport } = record.attempts.at(-1) ?? {};
  // A socket keeps its last response, stored or not.
  if (body === "delta" && transport !== "websocket" && isIgnored("previous_response_id"))
    throw ignored("previous_response_id", "lost_parent");
  if (request.get("conversation") && isIgnored("conversation")) throw ignored("conversation", "unsupported_feature");
}

function ignored(param: string, reason: TurnFailure["reason"]): TurnFailure {
  const message = `The upstream ignores "${param}", so it would answer without the earlier turns. Send the full input.`;
  return new TurnFailure({ blame: "client", phase: "response", reason, code: "unsupported_parameter", param, message });
}
