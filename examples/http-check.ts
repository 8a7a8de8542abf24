// Asks an HTTP service whether a turn may go ahead. Only a clear yes lets it: a service that is slow or down refuses too.
import { catchError, mergeMap, timeout } from "rxjs";
import { fromFetch } from "rxjs/fetch";
import { hasInput, type Policy, refusal } from "turnpike";

interface Verdict {
  readonly allowed?: boolean;
  readonly reason?: string;
}

export function httpCheck(url: string, timeoutMs = 2000): Policy {
  return (next) => (turn) => {
    if (!hasInput(turn.call)) return next(turn);
    const { client, request } = turn;
    // Unlike a bare `fetch`, this is aborted when the client leaves.
    return fromFetch(url, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ client: client.id, model: request.model, input: request.get("input") }),
      selector: async (reply) => {
        if (!reply.ok) throw new Error(`The check answered ${reply.status}.`);
        return (await reply.json()) as Verdict | null;
      },
    }).pipe(
      timeout(timeoutMs),
      // Before `mergeMap`, so that it catches the check's failures and not the turn's.
      catchError(() => {
        throw refusal(503, "check_unavailable", "The request could not be checked. Try again.");
      }),
      mergeMap((verdict) => {
        if (verdict?.allowed === true) return next(turn);
        throw refusal(403, "not_allowed", verdict?.reason ?? "The request was refused.");
      }),
    );
  };
}
