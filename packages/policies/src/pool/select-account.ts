import {
  DEFAULT_TIMEOUTS,
  generates,
  type Handler,
  type Policy,
  REPLY,
  type RoutedTurn,
  relay,
  type Turn,
  type TurnEvent,
} from "@turnpike/core";
import { Observable, type Subscriber } from "rxjs";
import { outOfTime } from "../admission/deadline.js";
import type { AccountPool } from "./account-pool.js";
import type { Lease } from "./account-records.js";
import type { NoAccount } from "./no-account.js";

/** Another replica's news wakes no one, so a waiting turn also looks again this often. */
const LOOK_AGAIN_MS = 1000;

export interface SelectionOptions {
  /** How long a turn may wait, in all, for an account that is full or briefly rate-limited. Default: 30 s. */
  readonly queueMs?: number;
}

/**
 * Gives a turn its account, holds a slot there while it runs, and tells the pool how it went.
 *
 * It leaves out accounts that are disabled, rate-limited, spent, full, excluded or without the model. Then it takes the
 * session's own account, else the pool's strategy decides. It chooses anew for every turn, open socket or not.
 * Place it inside `recoverFirstFrame`.
 *
 * @example selectAccount(new AccountPool({ accounts }))
 */
export function selectAccount(pool: AccountPool, options: SelectionOptions = {}): Policy<Turn, RoutedTurn> {
  const { queueMs = DEFAULT_TIMEOUTS.queueMs } = options;
  return (next) => (turn) =>
    new Observable((subscriber) => {
      const run = (lease: Lease): void => runOn(lease, next, turn, subscriber);
      const choice = acquireInTime(pool, turn);
      if ("account" in choice) run(choice);
      else waitForAccount(pool, turn, choice, queueMs, subscriber, run);
    });
}

/** A wait can end just ahead of the deadline's timer. The account would then be blamed for the last one's failure. */
function acquireInTime(pool: AccountPool, turn: Turn): Lease | NoAccount {
  if (turn.record.now() >= turn.record.deadline) throw outOfTime(turn.record);
  return pool.acquire(turn);
}

function runOn(lease: Lease, next: Handler<RoutedTurn>, turn: Turn, subscriber: Subscriber<TurnEvent>): void {
  const { account } = lease;
  const { model } = turn.request;
  const origin = { account, model };
  const billing = turn.billing ?? (generates(turn.call) ? { model } : undefined);
  subscriber.add(() => lease.end());
  relay(next, { ...turn, account, billing }, subscriber, {
    skipsDeltas: true,
    next: (event) => {
      // The slot is free before the client hears of the end, since its next turn may start at once.
      if (event.kind === "terminal") lease.end(event.failure ?? (provesHealth(event, turn) ? "completed" : undefined));
      subscriber.next(event.kind === "preamble" || event.kind === "terminal" ? event.withFacts({ origin }) : event);
    },
    error: (failure) => {
      lease.end(failure);
      subscriber.error(failure.with({ accountId: account.id }));
    },
  });
}

function provesHealth({ type, answeredLocally }: TurnEvent, { call }: Turn): boolean {
  return (type === "response.completed" || type === REPLY) && generates(call) && !answeredLocally;
}

function waitForAccount(
  pool: AccountPool,
  turn: Turn,
  firstAnswer: NoAccount,
  queueMs: number,
  subscriber: Subscriber<TurnEvent>,
  run: (lease: Lease) => void,
): void {
  const { record } = turn;
  const waitingSince = record.now() - record.waitedMs;
  let timer: NodeJS.Timeout | undefined;
  record.waitingSince = waitingSince;
  let isWaiting = true;
  const stop = (): void => {
    if (!isWaiting) return;
    isWaiting = false;
    record.waitedMs = record.now() - waitingSince;
    record.waitingSince = undefined;
    clearTimeout(timer);
    stopListening();
  };
  const wait = ({ waitMs, failure }: NoAccount): void => {
    const leftMs = waitingSince + queueMs - record.now();
    if (waitMs === undefined || leftMs <= 0) throw failure();
    clearTimeout(timer);
    timer = setTimeout(lookAgain, Math.min(waitMs, leftMs, LOOK_AGAIN_MS));
  };
  const lookAgain = (): void => {
    try {
      const choice = acquireInTime(pool, turn);
      if ("account" in choice) {
        stop();
        run(choice);
      } else wait(choice);
    } catch (error) {
      subscriber.error(error);
    }
  };
  const stopListening = pool.onChange(lookAgain);
  subscriber.add(stop);
  wait(firstAnswer);
}
