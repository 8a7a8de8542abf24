import type { Turn, TurnEvent } from "@turnpike/core";

const BUILT_IN_TRANSPORTS: ReadonlySet<string> = new Set(["auto", "websocket", "sse"]);

/**
 * Whether the account that sent this preamble or terminal event keeps the response. An omitted `store` asks for that,
 * but what the response says counts. A plug-in's transport may lead to any API, so it has to say `store: true`.
 */
export function isStored({ origin, answeredLocally, response }: TurnEvent, { request }: Turn): boolean {
  if (!origin?.account.stores || answeredLocally || request.get("store") === false || request.isPrewarm) return false;
  return (response?.get("store") ?? BUILT_IN_TRANSPORTS.has(origin.account.transport)) === true;
}
