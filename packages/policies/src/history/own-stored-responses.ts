import {
  type Continuation,
  type Handler,
  type Owner,
  type OwnerStore,
  type Policy,
  partsOf,
  REPLY,
  refusal,
  relay,
  type Turn,
  type TurnEvent,
} from "@turnpike/core";
import { defer, mergeMap, Observable, tap } from "rxjs";
import { countOnce, type Seen } from "../usage/count-once.js";
import { isTurnsOwn } from "./adopt-local-answers.js";
import { isStored } from "./is-stored.js";

const NO_OWNER: Owner = { clientId: "", accountId: "" };

/**
 * Ties each stored response to the client that made it and the account that has it.
 *
 * The owner is written before the client sees the terminal event. A later fetch, cancel or delete goes to that account
 * alone, and any other client gets 404. A background response's tokens count once, however many calls show them.
 * Place it outside `recoverFirstFrame`.
 */
export function ownStoredResponses(owners: OwnerStore): Policy {
  return (next) => (asked) => {
    const turn = { ...asked, owners };
    const { kind, responseId } = turn.call;
    if (responseId !== undefined) return callOwner(next, turn, owners, responseId);
    return kind === "create" && turn.request.get("store") !== false ? recordOwner(next, turn, owners) : next(turn);
  };
}

function recordOwner(next: Handler, turn: Turn, owners: OwnerStore): Observable<TurnEvent> {
  return new Observable((subscriber) => {
    const { isBackground, model } = turn.request;
    let written: Promise<void> | undefined;
    let isEnding = false;
    const seen: Seen = { isFinished: false };
    const write = (event: TurnEvent): void => {
      const id = event.responseId;
      const accountId = event.origin?.account.id;
      if (id === undefined || accountId === undefined || !isStored(event, turn) || id === seen.id) return;
      seen.id = id;
      const owner = { clientId: turn.client.id, accountId, unbilledModel: isBackground ? model : undefined };
      written = isTurnsOwn(event, turn)
        ? owners.put(id, owner)
        : owners.update(id, (old) => ownerInDoubt(old, owner, next));
    };
    const billed = isBackground ? { ...turn, billing: countOnce(owners, turn.client.id, model, seen) } : turn;
    relay(next, billed, subscriber, {
      skipsDeltas: true,
      next: (event) => {
        // Starting at `response.created` lets the write run beside the stream.
        if (event.type === "response.created" || (event.kind === "terminal" && !event.failure)) write(event);
        if (event.kind !== "terminal" || !written) return subscriber.next(event);
        // The gateway made this ending, so what the upstream stored is not what the client got, and must not be followed.
        if (event.answeredLocally && seen.id) written = owners.put(seen.id, NO_OWNER);
        isEnding = true;
        seen.isFinished = hasUsage(event);
        const end = (): void => {
          subscriber.next(event);
          subscriber.complete();
        };
        written.then(end, (error) => subscriber.error(error));
      },
      complete: () => isEnding || subscriber.complete(),
    });
  });
}

/**
 * Decides for a response that no logged attempt of this turn made. In a chain that logs attempts, a policy has replayed
 * it, and it stays with its owner. In any other, the upstream may instead have used the id again, so if two clients
 * claim it, neither gets it.
 */
function ownerInDoubt(old: Owner | undefined, claimant: Owner, next: Handler): Owner | undefined {
  if (!old) return claimant;
  if (partsOf(next).includes("noReplayAfterOutput")) return undefined;
  return old.clientId === claimant.clientId ? claimant : NO_OWNER;
}

function callOwner(next: Handler, turn: Turn, owners: OwnerStore, id: string): Observable<TurnEvent> {
  return defer(() => owners.get(id)).pipe(
    mergeMap((owner) => {
      if (owner?.clientId !== turn.client.id) {
        throw refusal(404, "response_not_found", `Response with id '${id}' not found.`);
      }
      const pinned = { ...turn, continuation: pinnedTo(owner) };
      if (owner.unbilledModel === undefined) return next(pinned);
      const seen: Seen = { id, isFinished: false };
      return next({ ...pinned, billing: countOnce(owners, owner.clientId, owner.unbilledModel, seen) }).pipe(
        tap((event) => {
          if (event.kind === "preamble" || event.kind === "output") seen.skippedEvents ??= eventsBefore(event);
          seen.isFinished ||= hasUsage(event);
        }),
      );
    }),
  );
}

/** How many events a resumed stream skipped. It reads `sequence_number`, since the upstream may ignore `starting_after`. */
function eventsBefore(event: TurnEvent): number {
  const place = event.get<number>("sequence_number") ?? 0;
  return Number.isSafeInteger(place) ? Math.max(0, place) : 0;
}

function hasUsage(event: TurnEvent): boolean {
  const isFinished = event.type !== REPLY || !["queued", "in_progress"].includes(event.response?.get("status") ?? "");
  return event.kind === "terminal" && isFinished && Boolean(event.response?.get("usage"));
}

export function pinnedTo({ accountId }: Owner): Continuation {
  return { accountId, isPinned: () => true, requestFor: (request) => request, inFull: () => undefined };
}
