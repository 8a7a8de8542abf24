import type { Handler, Policy, Reason, RoutedTurn, TurnEvent, TurnFailure } from "@turnpike/core";
import { from, mergeMap, type Observable } from "rxjs";
import { onFailure } from "../or-else.js";

/** Gives the turn to send again, or the failure to surface where nothing can be done. */
type Repair = (turn: RoutedTurn, failure: TurnFailure) => Promise<RoutedTurn | TurnFailure>;

const REPAIRS: Partial<Record<Reason, Repair>> = {
  unauthorized: async (turn, failure) => {
    const refused = turn.record.attempts.at(-1)?.credentials;
    return refused !== undefined && (await turn.account.renew(refused)) ? turn : failure;
  },

  rejected_reasoning: async (turn, failure) => {
    let hasCompaction = false;
    // An item without its encrypted content is refused too, so it goes whole. A compaction item is the conversation itself.
    const request = turn.request.mapInput((item) => {
      hasCompaction ||= item?.type === "compaction";
      return item?.type === "reasoning" ? undefined : item;
    });
    if (request !== turn.request) return { ...turn, request };
    const note = " The input holds a compaction item, which is never dropped: start a new conversation.";
    return hasCompaction ? failure.with({ message: failure.message + note }) : failure;
  },

  lost_parent: async (turn, failure) => {
    if (turn.record.attempts.at(-1)?.body !== "delta") return failure;
    const continuation = turn.continuation?.inFull();
    // With this code a client that has the history sends it all.
    return continuation
      ? { ...turn, continuation }
      : failure.with({ code: "previous_response_not_found", original: undefined });
  },
};

/**
 * Mends what the same account would accept with one change, once each: refused credentials are renewed,
 * rejected reasoning items are left out, and a parent that the upstream has lost is sent in full.
 * Place it inside `selectAccount`, so that a repair costs the account nothing.
 */
export function repair(): Policy<RoutedTurn> {
  return (next) => (turn) => send(next, turn, []);
}

function send(next: Handler<RoutedTurn>, turn: RoutedTurn, tried: readonly Reason[]): Observable<TurnEvent> {
  const { record } = turn;
  return onFailure(next, turn, (failure) => {
    const mend = tried.includes(failure.reason) ? undefined : REPAIRS[failure.reason];
    // Credentials are renewed even when it is too late for this turn, or the account would be disabled for the next.
    if (!mend || !(record.canSend || failure.reason === "unauthorized")) return undefined;
    return from(mend(turn, failure)).pipe(
      mergeMap((result) => {
        if (result instanceof Error) throw result;
        if (!record.canSend) throw failure.with({ reason: "unavailable" });
        return send(next, result, [...tried, failure.reason]);
      }),
    );
  });
}
