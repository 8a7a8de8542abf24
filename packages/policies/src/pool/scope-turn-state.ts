import { hash } from "node:crypto";
import {
  type HeaderMap,
  memoryMap,
  type Policy,
  type RoutedTurn,
  relay,
  type SharedMap,
  TURN_STATE,
  type TurnEvent,
  toHeaderMap,
} from "@turnpike/core";
import { Observable } from "rxjs";

const REMEMBER_MS = 24 * 3_600_000;
export const TURN_STATE_MAP = { maxEntries: 100_000 } as const;

/**
 * Lets Codex's turn state go only to the account that issued it. Codex echoes the first value that it got for its
 * whole turn, also after the turn has moved. A value whose issuer is not known is dropped too.
 */
export function scopeTurnState(issued: SharedMap<true> = memoryMap(TURN_STATE_MAP)): Policy<RoutedTurn> {
  return (next) => (turn) =>
    new Observable((subscriber) => {
      const keyOf = (state: unknown): string => hash("sha1", JSON.stringify([turn.account.id, state]), "base64url");
      const isForeign = (state: unknown): boolean => state !== undefined && !issued.get(keyOf(state));
      relay(next, without(turn, isForeign), subscriber, {
        skipsDeltas: true,
        next: (event) => {
          const state = event.kind === "out-of-band" ? headersOf(event)?.[TURN_STATE] : undefined;
          if (state !== undefined) issued.set(keyOf(state), true, REMEMBER_MS);
          subscriber.next(event);
        },
      });
    });
}

function headersOf(event: TurnEvent): HeaderMap | undefined {
  return event.type.endsWith("response.metadata") ? toHeaderMap(event.get("headers") ?? {}) : event.headers;
}

function without(turn: RoutedTurn, isForeign: (state: unknown) => boolean): RoutedTurn {
  let { headers, request } = turn;
  if (isForeign(headers[TURN_STATE])) {
    const { [TURN_STATE]: _foreign, ...others } = headers;
    headers = others;
  }
  const metadata = request.get<Record<string, unknown> | null>("client_metadata");
  if (isForeign(metadata?.[TURN_STATE]))
    request = request.with({ client_metadata: { ...metadata, [TURN_STATE]: undefined } });
  return headers === turn.headers && request === turn.request ? turn : { ...turn, headers, request };
}
