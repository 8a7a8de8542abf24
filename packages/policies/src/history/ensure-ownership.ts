import {
  type AnyTurnPolicy,
  type Continuation,
  forAnyTurn,
  type Handler,
  hasInput,
  memoryMap,
  type Owner,
  type OwnerStore,
  parentNotFound,
  type RoutedTurn,
  refusal,
} from "@turnpike/core";
import { defer, map, mergeMap, throwError } from "rxjs";
import { ownStoredResponses, pinnedTo } from "./own-stored-responses.js";

const MAX_OWNERS_IN_MEMORY = 100_000;

/**
 * Keeps clients from one another's responses in a chain that leaves that out. `selectAccount` and the built-in
 * transports apply it. Without `ownStoredResponses` further out, it keeps the owners in `fallback`. Without
 * `expandHistory`, it checks `previous_response_id` itself.
 */
export function ensureOwnership(fallback: OwnerStore = ownersInMemory()): AnyTurnPolicy {
  return forAnyTurn((next) => {
    const checked = checkParent(next);
    const owned = ownStoredResponses(fallback)(withOrigin(checked));
    return (turn) => {
      // `admit` answers this call. Upstream, it would be about the account and all its clients.
      if (turn.call.kind === "usage")
        return throwError(() => refusal(404, "not_found", "This gateway counts no usage."));
      return turn.owners ? checked(turn) : owned(turn);
    };
  });
}

export function ownersInMemory(): OwnerStore {
  const owners = memoryMap<Owner>({ maxEntries: MAX_OWNERS_IN_MEMORY });
  return {
    put: async (id, owner) => owners.set(id, owner),
    get: async (id) => owners.get(id),
    update: async (id, change) => {
      const owner = change(owners.get(id));
      if (owner) owners.set(id, owner);
    },
  };
}

function checkParent(next: Handler): Handler {
  return (turn) => {
    const parentId = turn.continuation || !hasInput(turn.call) ? undefined : turn.request.previousResponseId;
    if (parentId === undefined) return next(turn);
    return defer(async () => turn.owners?.get(parentId)).pipe(
      mergeMap((owner) => {
        if (owner && owner.clientId !== turn.client.id) throw parentNotFound(parentId);
        return next({ ...turn, continuation: owner ? pinnedTo(owner) : onOwnSocketOnly(parentId) });
      }),
    );
  };
}

/** A response that has no owner was not stored. Only the socket that made it has it, and a socket serves one client. */
function onOwnSocketOnly(parentId: string): Continuation {
  return {
    accountId: undefined,
    isPinned: () => false,
    requestFor: (request, peer) => {
      if (peer.lastResponseId !== parentId) throw parentNotFound(parentId);
      return request;
    },
    inFull: () => undefined,
  };
}

/** A chain that picks the account by itself has no `selectAccount` to say where a response came from. */
function withOrigin(next: Handler): Handler {
  return (turn) => {
    const { account } = turn as Partial<RoutedTurn>;
    if (!account) return next(turn);
    const facts = { origin: { account, model: turn.request.model } };
    return next(turn).pipe(
      map((event) => (event.kind === "preamble" || event.kind === "terminal" ? event.withFacts(facts) : event)),
    );
  };
}
