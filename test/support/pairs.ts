import { PAIRS, type RequestRecord, type TurnResult } from "@turnpike/testkit";

export const SOCKET_PAIRS = PAIRS.filter(({ upstream }) => upstream === "websocket");
export const PAIR_TITLE = "$client client, $upstream upstream";

/** Which account got each request, in order. */
export function accountsOf(requests: readonly RequestRecord[]): (string | undefined)[] {
  return requests.map(({ account }) => account);
}

export function countOf({ events }: TurnResult, type: string): number {
  return events.filter((event) => event.type === type).length;
}

/** The terminal events that a client saw. */
export function endingsOf({ events }: TurnResult): string[] {
  return events
    .map(({ type }) => type)
    .filter((type) => /^(error|response\.(completed|incomplete|failed))$/.test(type));
}
