import { DEFAULT_POOL, type Handler, partsOf, type RoutedTurn, type TurnEvent, withParts } from "@turnpike/core";
import { defer, type Observable, tap } from "rxjs";
import { orElse } from "../or-else.js";
import { RouteMemory } from "./route-memory.js";

const MAX_ACCOUNTS_WITH_BROKEN_SOCKETS = 3;
const REMEMBER_SIZE_MS = 3_600_000;

export interface FallbackOptions {
  readonly routes?: RouteMemory;
  /** How long a route stays on SSE once only that has worked. Default: 10 minutes. `Infinity` is for ever. */
  readonly latchMs?: number | undefined;
}

/**
 * Chooses the upstream leg by the account's `transport`, and moves a turn to SSE where a socket cannot carry it:
 *
 * - The upgrade is blocked: SSE on the same account. A success latches the route.
 * - Fresh sockets have broken on three accounts, or on all: SSE for the attempts left. A success latches the route.
 * - The message is too large: SSE on the same account. The route remembers the size, and is not latched.
 */
export function fallBackToSse(
  websocket: Handler<RoutedTurn>,
  sse: Handler<RoutedTurn>,
  { routes = new RouteMemory(), latchMs = DEFAULT_POOL.sseLatchMs }: FallbackOptions = {},
): Handler<RoutedTurn> {
  const sseThenLatch = (turn: RoutedTurn): Observable<TurnEvent> =>
    sse(turn).pipe(
      tap(({ type, answeredLocally }) => {
        if (type !== "response.completed" || answeredLocally) return;
        routes.latchedToSse.set(turn.account.route.key, true, latchMs);
      }),
    );

  const choose: Handler<RoutedTurn> = (turn) =>
    defer(() => {
      const route = turn.account.route.key;
      if (turn.adopts) return websocket(turn);
      if (!wantsSocket(turn) || routes.latchedToSse.get(route)) return sse(turn);
      if (socketsKeepBreaking(turn)) return sseThenLatch(turn);
      const refusedBytes = routes.refusedBytes.get(route);
      return orElse(websocket, refusedBytes ? { ...turn, refusedBytes } : turn, (failure) => {
        if (failure.reason === "upgrade_blocked" || failure.reason === "extension_refused") return sseThenLatch(turn);
        if (failure.reason !== "too_large") return undefined;
        const smallest = failure.refusedBytes ?? Number.POSITIVE_INFINITY;
        if (smallest < (refusedBytes ?? Number.POSITIVE_INFINITY))
          routes.refusedBytes.set(route, smallest, REMEMBER_SIZE_MS);
        return sse(turn);
      });
    });
  // The operators further out check the chain by one leg. If either lacks the gate, they must see that one, and add it.
  return withParts(choose, partsOf(sse).includes("completedGate") ? websocket : sse, "fallBackToSse");
}

function wantsSocket({ account, call, request, via }: RoutedTurn): boolean {
  const chosen = account.transport === "auto" ? via : account.transport;
  return chosen === "websocket" && call.kind === "create" && call.streams && !request.isBackground;
}

/** Recovery comes back to an account only after all the others, so a second visit means that it happened on all. */
function socketsKeepBreaking({ record, account }: RoutedTurn): boolean {
  const broken = record.attempts
    .filter(
      ({ transport, socket, failure }) => transport === "websocket" && socket === "new" && failure?.blame === "socket",
    )
    .map(({ accountId }) => accountId);
  return broken.includes(account.id) || new Set(broken).size >= MAX_ACCOUNTS_WITH_BROKEN_SOCKETS;
}
