import type { Turn, TurnEvent } from "@turnpike/core";

/** Whether the account that sent this preamble or terminal event keeps the response. An omitted `store` means true. */
export function isStored({ origin, answeredLocally }: TurnEvent, { request }: Turn): boolean {
  return origin?.account.stores === true && !answeredLocally && request.get("store") !== false && !request.isPrewarm;
}
