import { type AnyTurnPolicy, forAnyTurn, type Reason, type Turn, type TurnFailure } from "@turnpike/core";
import { orElse } from "../or-else.js";

/** What a connection that went bad while it lay unused looks like. Silence is left out: a second wait would be as long. */
const STALE: ReadonlySet<Reason> = new Set(["broken", "protocol"]);
/** A server's notice that it has given up waiting for a request, which can cross that request. */
const REQUEST_TIMEOUT = 408;

/**
 * Sends once more on the same account, at no penalty, when a reused or spare connection fails before output or a socket
 * reports its age limit. The transport has closed the old one, so the next try is on another. What broke a reused
 * connection may have broken the spare too, so each of the two is replaced once.
 */
export function replaceStaleSocket<T extends Turn = Turn>(): AnyTurnPolicy<T> {
  return forAnyTurn((next) => {
    const replacingSpare: typeof next = (turn) =>
      orElse(next, turn, (failure) => (isDeadSpare(turn, failure) ? next(turn) : undefined));
    return (turn) =>
      orElse(next, turn, (failure) => {
        if (isDeadSpare(turn, failure)) return next(turn);
        return isStale(turn, failure) ? replacingSpare(turn) : undefined;
      });
  });
}

function isStale({ record }: Turn, { reason }: TurnFailure): boolean {
  const { socket, transport } = record.attempts.at(-1) ?? {};
  // A WebSocket is tied to one server upstream, which may be the only one that is failing.
  const looksStale = STALE.has(reason) || (reason === "server_error" && transport === "websocket");
  return reason === "socket_aged" || (socket === "reused" && looksStale);
}

function isDeadSpare({ record }: Turn, { reason, phase, status }: TurnFailure): boolean {
  const { wasSpare, transport } = record.attempts.at(-1) ?? {};
  if (!wasSpare) return false;
  if (status === REQUEST_TIMEOUT) return true;
  // Any answer to an upgrade shows that the connection was alive.
  return transport === "websocket" ? phase === "handshake" && status === undefined : STALE.has(reason);
}
