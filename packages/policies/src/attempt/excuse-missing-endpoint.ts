import { type AnyTurnPolicy, asFailure, classifyResponse, forAnyTurn, type Turn } from "@turnpike/core";
import { catchError } from "rxjs";

/**
 * For a transport that does not pass its call to `classifyResponse`. An upstream can serve creates and yet not list
 * models, compact or count tokens: its 404 then moves the turn on, and does not cool an account that works.
 */
export function excuseMissingEndpoint<T extends Turn = Turn>(): AnyTurnPolicy<T> {
  return forAnyTurn((next) => (turn) => {
    if (turn.call.kind === "create") return next(turn);
    return next(turn).pipe(
      catchError((error) => {
        const { reason, status, headers = {} } = asFailure(error);
        const forCall =
          reason === "server_error" && status ? classifyResponse(status, headers, "", turn.call) : undefined;
        throw forCall?.reason === "no_endpoint" ? forCall : error;
      }),
    );
  });
}
