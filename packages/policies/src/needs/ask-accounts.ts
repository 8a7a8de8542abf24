import {
  type Account,
  asFailure,
  createTurn,
  type Handler,
  narrowAccounts,
  REPLY,
  type Turn,
  type TurnEvent,
  type TurnFailure,
  type TurnRecord,
} from "@turnpike/core";
import {
  catchError,
  connect,
  delay,
  EMPTY,
  filter,
  from,
  map,
  mergeMap,
  type Observable,
  take,
  takeUntil,
  toArray,
} from "rxjs";

const MAX_AT_ONCE = 16;
/** After the first reply, so that one slow account does not hold up the answer. */
const WAIT_FOR_OTHERS_MS = 2000;
/** Enough to renew a token and ask again. */
const SENDS_EACH = 2;

/**
 * Makes a call that costs nothing on each account, at the path that `pathOf` gives, and gathers the replies in the
 * accounts' order. It fails only if no account replies.
 */
export function askAccounts(
  next: Handler,
  turn: Turn,
  accounts: readonly Account[],
  pathOf: (account: Account) => string,
): Observable<TurnEvent[]> {
  const failures: TurnFailure[] = [];
  const records: TurnRecord[] = [];
  const ask = (account: Account, index: number): Observable<{ reply: TurnEvent; index: number }> => {
    // The first reply commits a record, so each account needs its own.
    const { record } = createTurn({ request: turn.request, client: turn.client });
    record.deadline = turn.record.deadline;
    record.maxSends = accounts.length === 1 ? turn.record.maxSends : SENDS_EACH;
    records.push(record);
    const call = { ...turn.call, path: pathOf(account) };
    return next(narrowAccounts({ ...turn, call, record }, [account.id])).pipe(
      filter(({ type, failure }) => {
        if (failure) throw failure;
        return type === REPLY;
      }),
      map((reply) => ({ reply, index })),
      catchError((error) => {
        failures[index] = asFailure(error);
        return EMPTY;
      }),
    );
  };
  return from(accounts).pipe(
    mergeMap(ask, MAX_AT_ONCE),
    connect((replies) => replies.pipe(takeUntil(replies.pipe(take(1), delay(WAIT_FOR_OTHERS_MS))))),
    toArray(),
    map((replies) => {
      turn.record.attempts.push(...records.splice(0).flatMap(({ attempts }) => attempts));
      if (replies.length === 0) throw failures[0];
      return replies.sort((one, other) => one.index - other.index).map(({ reply }) => reply);
    }),
  );
}
