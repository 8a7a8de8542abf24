import {
  type Failover,
  guardResend,
  type Handler,
  type Policy,
  relay,
  type Turn,
  type TurnEvent,
  type TurnFailure,
} from "@turnpike/core";
import { Observable, type Subscriber } from "rxjs";
import { startNextRound } from "./backoff.js";
import { costOf } from "./failure-costs.js";
import { afterAttempts } from "./final-failure.js";
import { isRecoverable } from "./next-step.js";
import { RetryBudget } from "./retry-budget.js";

export interface RecoveryOptions {
  /** Give several pipelines the same one to have them share it. */
  readonly budget?: RetryBudget;
}

/**
 * Saves a turn that fails before its first output, unless the request itself is at fault.
 *
 * It hands the turn down again with its failures so far, and `selectAccount` moves it to an untried account at once.
 * Only when all have been tried is one used again, after a jittered backoff and at a cost to the retry budget. The last
 * failure lists each attempt's cause. It goes outside `selectAccount`, or it could not change the account: the other
 * order does not compile. On its own, it retries the one handler with backoff.
 */
export function recoverFirstFrame({ budget = new RetryBudget() }: RecoveryOptions = {}): Policy {
  return (next) =>
    guardResend(
      (turn) =>
        new Observable((subscriber) => {
          budget.deposit();
          const failover: Failover = {
            failures: [],
            budget,
            roundStart: 0,
            backoffs: 0,
            backedOffMs: 0,
            movedFrom: undefined,
            hasGivenUp: false,
          };
          send(next, { ...turn, failover }, failover, subscriber);
        }),
    );
}

function send(next: Handler, turn: Turn, failover: Failover, subscriber: Subscriber<TurnEvent>): void {
  const { record } = turn;
  const attemptsBefore = record.attempts.length;
  const sendAgain = (): void => send(next, turn, failover, subscriber);

  const recover = (failure: TurnFailure): void => {
    if (failover.hasGivenUp) throw failure;
    if (!isRecoverable(failure, turn, failover)) throw afterAttempts(failure, turn);
    failover.failures.push(failure);
    if (failure.accountId !== undefined) {
      // Refund the attempts that the account refused, unless a repaired request then failed in a way that costs a send.
      for (const attempt of costOf(failure).isFree ? record.attempts.slice(attemptsBefore) : []) {
        if (attempt.failure && costOf(attempt.failure).isFree) record.refundSend();
      }
      sendAgain();
      return;
    }
    // No account was chosen, so there is only this one handler to try.
    const ms = record.canSend && costOf(failure).retry !== "never" ? startNextRound(failover, 0) : undefined;
    if (ms === undefined) throw afterAttempts(failure, turn);
    const timer = setTimeout(sendAgain, ms);
    subscriber.add(() => clearTimeout(timer));
  };
  relay(next, turn, subscriber, { error: recover });
}
