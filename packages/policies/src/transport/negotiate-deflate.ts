import type { Policy, RoutedTurn, TurnFailure } from "@turnpike/core";
import { tap } from "rxjs";
import { orElse } from "../or-else.js";
import { RouteMemory } from "./route-memory.js";

export interface DeflateOptions {
  readonly routes?: RouteMemory;
  /** How long a route is dialled without deflate once that has helped. Default: an hour. */
  readonly rememberMs?: number;
}

/**
 * Offers permessage-deflate. A handshake 400 or 426, or an extension error, gets exactly one redial without it on the
 * same account, and if that gets through, the route remembers. An upstream that simply declines needs no redial.
 * Place it around the WebSocket attempt.
 */
export function negotiateDeflate(options: DeflateOptions = {}): Policy<RoutedTurn> {
  const { routes = new RouteMemory(), rememberMs = 3_600_000 } = options;
  return (next) => (turn) => {
    const route = turn.account.route.key;
    if (routes.refusesDeflate.get(route)) return next({ ...turn, offersDeflate: false });
    return orElse(next, { ...turn, offersDeflate: true }, (failure) => {
      if (!mayBeAboutDeflate(failure)) return undefined;
      let isRemembered = false;
      const remember = (): void => {
        if (!isRemembered) routes.refusesDeflate.set(route, true, rememberMs);
        isRemembered = true;
      };
      const afterFailure = ({ phase }: TurnFailure): void => {
        if (phase === "upload" || phase === "response") remember();
      };
      return next({ ...turn, offersDeflate: false }).pipe(tap({ next: remember, error: afterFailure }));
    });
  };
}

function mayBeAboutDeflate({ reason, status }: TurnFailure): boolean {
  return reason === "extension_refused" || (reason === "upgrade_blocked" && (status === 400 || status === 426));
}
