import {
  type Account,
  hasConversation,
  memoryMap,
  type Policy,
  placeTurn,
  refusal,
  relay,
  type SharedMap,
  type Turn,
  type TurnEvent,
  type TurnFailure,
} from "@turnpike/core";
import { Observable, throwError } from "rxjs";
import { orElse } from "../or-else.js";
import { DATA_LOCATIONS_MAP, DataLocations } from "./data-locations.js";
import { refusedFieldOf } from "./refused-fields.js";
import { type Needs, needsOf } from "./request-needs.js";

export interface NeedsOptions {
  readonly accounts: readonly Account[];
  /** Where it keeps which account has a file, a conversation or a session's encrypted items. Default: in memory. */
  readonly locations?: SharedMap<string>;
}

/**
 * Lets what a request needs decide which accounts may serve it:
 *
 * 1. **Storage.** `background`, `store: true` and references to stored things go only to accounts that store. Where
 *    none of those has the model, `background` is refused, and the others go to any account.
 * 2. **Data on one account.** Recovery finds a file, a conversation or the reader of an encrypted item by trying
 *    accounts until one does not refuse. Later turns go straight to that account, and wait out its brief limits.
 * 3. **Fields.** Within a priority, an account that would drop none of the request's fields goes first. A field that a
 *    login refuses is taken to an API key, and a stream that one account refuses is taken to another.
 *
 * Place it inside `expandHistory` and outside `recoverFirstFrame`.
 */
export function routeByNeeds({ accounts, locations = memoryMap(DATA_LOCATIONS_MAP) }: NeedsOptions): Policy {
  const known = new DataLocations(locations);
  /** A compatible server looks like any API key in the config. Only its responses tell that it stores nothing. */
  const foundStateless = new Set<string>();

  const learn = (turn: Turn, { ids }: Needs, { origin, answeredLocally, response }: TurnEvent): void => {
    if (!origin || answeredLocally) return;
    const { id } = origin.account;
    known.note(turn, ids, id);
    if (turn.request.get("store") === false || turn.request.isPrewarm) return;
    if (response?.get("store") === false) foundStateless.add(id);
    else foundStateless.delete(id);
  };

  return (next) => (turn) => {
    const { request } = turn;
    if (!hasConversation(turn.call) || (accounts.length === 1 && !request.isBackground)) return next(turn);
    const needs = needsOf(turn);
    const among = (test: (account: Account) => boolean): Account[] =>
      accounts.filter((account) => test(account) && mayServe(account, turn));

    const storing = needs.storage ? among(({ stores }) => stores) : [];
    if (needs.storage === "always" && storing.length === 0 && among(() => true).length > 0)
      return throwError(noStorage);
    const reallyStoring = storing.filter(({ id }) => !foundStateless.has(id));
    const firstChoice = reallyStoring.length > 0 ? reallyStoring : storing;

    const placed = placeTurn(turn, {
      waitFor: known.find(turn, needs.ids),
      prefer: ({ dropFields }) => !dropFields?.some((field) => request.has(field)),
    });
    const send = (sent: Turn): Observable<TurnEvent> =>
      new Observable((subscriber) =>
        relay(next, sent, subscriber, {
          skipsDeltas: true,
          next: (event) => {
            if (event.kind === "terminal" && !event.failure) learn(turn, needs, event);
            subscriber.next(event);
          },
        }),
      );
    const onlyOn = (chosen: readonly Account[]): Turn => {
      const ids = new Set(chosen.map(({ id }) => id));
      return placeTurn(placed, { only: ({ id }) => ids.has(id) });
    };

    return orElse(send, firstChoice.length > 0 ? onlyOn(firstChoice) : placed, (failure) => {
      const others = among(secondChoice(failure, needs, firstChoice, accounts));
      if (others.length === 0) return undefined;
      // That the others lack the model would hide why the turn failed where the model is.
      return orElse(send, onlyOn(others), ({ reason }) =>
        reason === "model_unsupported" ? throwError(() => failure) : undefined,
      );
    });
  };
}

/** Which accounts may still serve a turn that has failed, because the failure came from what its accounts are. */
function secondChoice(
  failure: TurnFailure,
  { storage }: Needs,
  firstChoice: readonly Account[],
  accounts: readonly Account[],
): (account: Account) => boolean {
  if (failure.reason === "model_unsupported" && storage === "if possible" && firstChoice.length > 0) {
    return (account) => !firstChoice.includes(account);
  }
  const refuser = accounts.find(({ id }) => id === failure.accountId);
  const field = refuser && refusedFieldOf(failure);
  if (field === "stream") return (account) => account !== refuser && (firstChoice.length === 0 || account.stores);
  return ({ stores }) => field !== undefined && refuser?.stores === false && stores;
}

function mayServe({ id, disabled, models }: Account, { client, request }: Turn): boolean {
  return !disabled && (client.accounts?.includes(id) ?? true) && (models?.includes(request.model) ?? true);
}

function noStorage(): TurnFailure {
  const message =
    "A background response needs an account that stores responses, such as an API key. This client has none for the model.";
  return refusal(400, "unsupported_parameter", message, "background");
}
