import { type Policy, TurnEvent } from "@turnpike/core";
import { catchError } from "rxjs";
import type { History } from "./history.js";

/**
 * Lets a client delete a response that only the history store has, such as one from a Codex login.
 * Place it outside `ownStoredResponses`, which answers 404 for a response that no account has stored.
 */
export function deleteUnstoredResponses(history: History): Policy {
  return (next) => (turn) => {
    const { call, client } = turn;
    const { store } = history;
    const id = call.kind === "delete" ? call.responseId : undefined;
    if (!store || id === undefined) return next(turn);
    return next(turn).pipe(
      catchError(async (failure) => {
        if (failure.code !== "response_not_found" || history.isDeleted(client.id, id)) throw failure;
        const isKnown = history.responses.find(client.id, id, () => "") ?? (await store.findChain(client.id, id));
        // The store may have it all the same, if it is failing or the chain has a gap.
        await (isKnown ? history : store).delete(client.id, id);
        if (!isKnown) throw failure;
        const reply = TurnEvent.ofReply(Buffer.from(JSON.stringify({ id, object: "response", deleted: true })));
        return reply.withFacts({ answeredLocally: true });
      }),
    );
  };
}
