import {
  type Handler,
  type Policy,
  REPLY,
  type Reason,
  type RoutedTurn,
  TurnEvent,
  TurnFailure,
  type TurnRecord,
} from "@turnpike/core";
import { catchError, from, map, mergeMap, type Observable, tap } from "rxjs";
import { onFailure } from "../or-else.js";
import { hasCompaction, withoutForeignItems } from "./foreign-items.js";
import { KnownRefusals } from "./known-refusals.js";
import { adaptField, refusedFieldOf } from "./refused-fields.js";

interface Repair {
  /** A repair of one name runs once on each account. */
  readonly name: string;
  /** Gives the turn to send again, or the failure to surface where nothing can be done. */
  run(turn: RoutedTurn, failure: TurnFailure): Promise<RoutedTurn | TurnFailure>;
  /** Called with the refused turn once the repaired one has been answered, or has failed for another cause. */
  remember?(known: KnownRefusals, turn: RoutedTurn): void;
}

const REPAIRS: Partial<Record<Reason, Repair>> = {
  unauthorized: {
    name: "credentials",
    run: async (turn, failure) => {
      const refused = turn.record.attempts.at(-1)?.credentials;
      return refused !== undefined && (await turn.account.renew(refused)) ? turn : failure;
    },
  },

  rejected_reasoning: {
    name: "items",
    run: async (turn, failure) => {
      const request = withoutForeignItems(turn.request);
      return request === turn.request ? failure : { ...turn, request, beforeSend: undefined };
    },
    remember: (known, turn) => known.noteItems(turn),
  },

  lost_parent: {
    name: "parent",
    run: async (turn, failure) => {
      if (turn.record.attempts.at(-1)?.body !== "delta") return failure;
      const continuation = turn.continuation?.inFull();
      // With this code a client that has the history sends it all.
      return continuation
        ? { ...turn, continuation }
        : failure.with({ code: "previous_response_not_found", original: undefined });
    },
  },
};

function repairFor(failure: TurnFailure): Repair | undefined {
  const field = refusedFieldOf(failure);
  if (field === undefined) return REPAIRS[failure.reason];
  return {
    name: `field ${field}`,
    run: async (turn) => {
      const adapted = adaptField(turn, field);
      return adapted === turn ? failure : adapted;
    },
    remember: (known, turn) => known.noteField(turn, field),
  };
}

/**
 * Sends a refused turn to the same account again, with the one change that it needs. Each repair runs once:
 *
 * - Refused credentials are renewed.
 * - Another account's reasoning items and item ids are left out. A compaction item never is.
 * - A parent that the upstream has lost is sent in full.
 * - A refused field that cannot change the answer is left out, required `instructions` are added, and a client that
 *   did not ask for a stream is served without one.
 *
 * Changes to items and fields are kept for the turn's retries, and those that worked are remembered for an hour. Place it
 * inside `selectAccount`, so that a repair costs the account nothing.
 */
export function repair(): Policy<RoutedTurn> {
  const known = new KnownRefusals();
  // A repair that has not been seen to work must not change other clients' turns.
  const knownToTurn = new WeakMap<TurnRecord, KnownRefusals>();
  const keepForRetries = ({ remember }: Repair, turn: RoutedTurn): void => {
    const own = knownToTurn.get(turn.record) ?? new KnownRefusals();
    knownToTurn.set(turn.record, own);
    remember?.(own, turn);
  };
  return (next) => (turn) => {
    const send = (sent: RoutedTurn, tried: readonly string[]): Observable<TurnEvent> =>
      onFailure(sent.call.streams === turn.call.streams ? next : asStream(next), sent, (failure) => {
        const { record } = sent;
        const found = repairFor(failure);
        if (!found) return undefined;
        if (tried.includes(found.name)) throw explain(failure, sent);
        // Credentials are renewed even when it is too late for this turn, or the account would be disabled for the next.
        if (record.committed && failure.reason !== "unauthorized") return undefined;
        return from(found.run(sent, failure)).pipe(
          mergeMap((result) => {
            if (result instanceof Error) throw explain(result, sent);
            if (!record.canSend) throw tooLate(failure);
            return send(result, [...tried, found.name]).pipe(
              catchError((later: TurnFailure) => {
                if (later.blame !== "client") keepForRetries(found, sent);
                throw isCausedByRepair(later, sent, result) ? explain(failure, sent) : later;
              }),
            );
          }),
          tap((event) => {
            if (event.kind === "terminal" && !event.failure) found.remember?.(known, sent);
          }),
        );
      });
    const adapted = known.avoid(turn);
    return send(knownToTurn.get(turn.record)?.avoid(adapted) ?? adapted, []);
  };
}

/** The client did not write the input that is refused now, so the first refusal stands, and another account may be tried. */
function isCausedByRepair({ reason, param }: TurnFailure, before: RoutedTurn, after: RoutedTurn): boolean {
  const changedInput = !after.request.sharesField(before.request, "input");
  return changedInput && reason === "refused" && /^input\[\d+\]\.id$/.test(param ?? "");
}

/** The turn is out of sends. The refusal would stop the client, though its next try can be repaired. */
function tooLate(failure: TurnFailure): TurnFailure {
  if (failure.blame !== "client") return failure.with({ reason: "unavailable" });
  const message = "The upstream refused the request, and the turn had no send left for the repair.";
  return new TurnFailure({ blame: "upstream", phase: failure.phase, reason: "unavailable", message });
}

function explain(failure: TurnFailure, { request }: RoutedTurn): TurnFailure {
  if (failure.reason !== "rejected_reasoning" || !hasCompaction(request)) return failure;
  const note = " The input holds a compaction item, which is never dropped: start a new conversation.";
  return failure.with({ message: failure.message + note });
}

/** The policies outside asked for a stream, so they get the whole response as its terminal event. */
function asStream(next: Handler<RoutedTurn>): Handler<RoutedTurn> {
  return (turn) => next(turn).pipe(map((event) => (event.type === REPLY ? endingOf(event) : event)));
}

function endingOf(reply: TurnEvent): TurnEvent {
  const status = reply.get("status");
  const type = status === "incomplete" || status === "failed" ? `response.${status}` : "response.completed";
  return TurnEvent.of({ type }).withResponse(reply.fields);
}
