import type { Policy, Reason, Turn } from "@turnpike/core";
import { orElse } from "../or-else.js";

/** What a socket that went bad while it lay in the cache looks like. */
const STALE: ReadonlySet<Reason> = new Set(["broken", "timeout", "protocol", "server_error"]);

/**
 * Sends once more on the same account, at no penalty, when a reused connection fails before output or a socket reports
 * its age limit. The transport has closed the old one, so the second try is on a new one.
 */
export function replaceStaleSocket<T extends Turn = Turn>(): Policy<T> {
  return (next) => (turn) =>
    orElse(next, turn, ({ reason }) => {
      const wasReused = turn.record.attempts.at(-1)?.socket === "reused";
      return reason === "socket_aged" || (wasReused && STALE.has(reason)) ? next(turn) : undefined;
    });
}
