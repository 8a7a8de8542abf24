import { type AnyTurnPolicy, forAnyTurn, type Reason, type Turn } from "@turnpike/core";
import { orElse } from "../or-else.js";

/** What a connection that went bad while it lay unused looks like. */
const STALE: ReadonlySet<Reason> = new Set(["broken", "timeout", "protocol"]);

/**
 * Sends once more on the same account, at no penalty, when a reused connection fails before output or a socket reports
 * its age limit. The transport has closed the old one, so the second try is on a new one.
 */
export function replaceStaleSocket<T extends Turn = Turn>(): AnyTurnPolicy<T> {
  return forAnyTurn(
    (next) => (turn) =>
      orElse(next, turn, ({ reason }) => {
        const { socket, transport } = turn.record.attempts.at(-1) ?? {};
        // A WebSocket is tied to one server upstream, which may be the only one that is failing.
        const looksStale = STALE.has(reason) || (reason === "server_error" && transport === "websocket");
        return reason === "socket_aged" || (socket === "reused" && looksStale) ? next(turn) : undefined;
      }),
  );
}
