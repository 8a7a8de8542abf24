import { type AnyTurnPolicy, forAnyTurn, type Reason, relay, type Turn } from "@turnpike/core";
import { Observable } from "rxjs";
import { ProcessStalls } from "./process-stalls.js";

/** What a process finds when it wakes, whatever the upstream did. */
const FOUND_ON_WAKING: ReadonlySet<Reason> = new Set(["broken", "timeout", "upgrade_blocked"]);

/**
 * Blames the gateway for timeouts and dead sockets that it finds on waking from a stall of its own process, as when a
 * laptop sleeps, so that no account cools and no route is moved to SSE. The turn still fails over. "On waking" lasts
 * as long as the stall did, and two minutes at most. Place it inside `noReplayAfterOutput`.
 */
export function excuseSuspension<T extends Turn = Turn>(): AnyTurnPolicy<T> {
  const stalls = new ProcessStalls();
  return forAnyTurn(
    (next) => (turn) =>
      new Observable((subscriber) => {
        const stallsBefore = stalls.watch();
        subscriber.add(stalls.unwatch);
        relay(next, turn, subscriber, {
          error: (failure) => {
            const followsStall =
              FOUND_ON_WAKING.has(failure.reason) && !failure.status && stalls.hasJustWoken(stallsBefore);
            const message = "The gateway's process stood still, and the upstream connection did not outlast that.";
            subscriber.error(followsStall ? failure.with({ blame: "gateway", reason: "suspended", message }) : failure);
          },
        });
      }),
  );
}
