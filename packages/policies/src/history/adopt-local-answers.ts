import { randomBytes } from "node:crypto";
import { type AnyTurnPolicy, forAnyTurn, type Policy, relay, type Turn, type TurnEvent } from "@turnpike/core";
import { Observable, of } from "rxjs";

/**
 * Makes an answer that a policy inside it gave by itself, as a cache does, into a response of this turn's own. It gets
 * a new id, since the old one belongs to whoever asked first. It costs nothing, no upstream stores it, and `history`
 * (the chain's `expandHistory`) remembers it, so that a follow-up works. Inside `expandHistory`, leave `history` out.
 */
export function adoptLocalAnswers(history: Policy = (next) => next): AnyTurnPolicy {
  return forAnyTurn((next) => (turn) => {
    if (turn.call.kind !== "create" || turn.request.isPrewarm) return next(turn);
    return new Observable((subscriber) => {
      let id: string | undefined;
      const adopt = (event: TurnEvent): TurnEvent => {
        id ??= `resp_local_${randomBytes(18).toString("hex")}`;
        const { response } = event;
        const parentId = turn.request.previousResponseId ?? null;
        const renamed = response
          ? event.withResponse(response.with({ id, store: false, previous_response_id: parentId }))
          : event;
        return renamed.withFacts({
          borrowedBy: turn.id,
          answeredLocally: true,
          origin: undefined,
          steering: undefined,
        });
      };
      let isEnding = false;
      relay(next, turn, subscriber, {
        skipsDeltas: true,
        next: (event) => {
          // Replayed headers hold the turn state of whoever asked first.
          if ((event.headers || event.type.endsWith("response.metadata")) && !isTurnsOwn(event, turn)) return;
          const namesResponse = event.kind === "preamble" || (event.kind === "terminal" && !event.failure);
          if (!namesResponse || isTurnsOwn(event, turn)) return subscriber.next(event);
          if (event.kind === "preamble") return subscriber.next(adopt(event));
          isEnding = true;
          relay(
            history(() => of(adopt(event))),
            turn,
            subscriber,
            {},
          );
        },
        complete: () => isEnding || subscriber.complete(),
      });
    });
  });
}

/**
 * Whether this turn or one of its forks produced the event, so that it is no replay of another turn's.
 * It asks the record, because a policy may have built the event anew from the upstream's.
 */
export function isTurnsOwn(event: TurnEvent, { id, record }: Turn): boolean {
  if (event.borrowedBy === id) return true;
  return record.allAttempts.some(({ endedAt, outputAt, ending }) => ending || outputAt || endedAt === undefined);
}
