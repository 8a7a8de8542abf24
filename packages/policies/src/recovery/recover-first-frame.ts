import {
  guardResend,
  type Handler,
  isRefusal,
  type Policy,
  type Reason,
  relay,
  type Turn,
  type TurnEvent,
  type TurnFailure,
} from "@turnpike/core";
import { Observable, type Subscriber } from "rxjs";
import { explainFailure } from "./explain-failure.js";
import { RetryBudget } from "./retry-budget.js";

const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 5000;
/** An account that answers so will say the same a moment later. */
const LASTING: ReadonlySet<Reason> = new Set([
  "model_unsupported",
  "no_endpoint",
  "missing_scope",
  "exceeds_limit",
  "no_capacity",
  "route_refused",
  "forbidden",
]);

export interface RecoveryOptions {
  /** Give several pipelines the same one to have them share it. */
  readonly budget?: RetryBudget;
}

/**
 * Saves a turn that fails before its first output, unless the failure is the client's.
 *
 * It excludes the account that failed and tries the next at once. Only when all have been tried does it use the pool
 * again, after a jittered backoff (5 s a turn in all) and at a cost to the retry budget. When it gives up, the failure
 * lists each attempt's cause. It goes outside `selectAccount`, or it could not change the account: the other order does
 * not compile. On its own, it retries the one handler with backoff.
 */
export function recoverFirstFrame({ budget = new RetryBudget() }: RecoveryOptions = {}): Policy {
  return (next) =>
    guardResend(
      (turn) =>
        new Observable((subscriber) => {
          budget.deposit();
          new Recovery(next, turn, subscriber, budget).send(turn);
        }),
    );
}

class Recovery {
  readonly #next: Handler;
  readonly #turn: Turn;
  readonly #subscriber: Subscriber<TurnEvent>;
  readonly #budget: RetryBudget;
  readonly #failures: TurnFailure[] = [];
  /** Where in `#failures` the current round through the pool began. */
  #roundStart = 0;
  #rounds = 0;
  #backedOffMs = 0;

  constructor(next: Handler, turn: Turn, subscriber: Subscriber<TurnEvent>, budget: RetryBudget) {
    this.#next = next;
    this.#turn = turn;
    this.#subscriber = subscriber;
    this.#budget = budget;
  }

  send(turn: Turn): void {
    relay(this.#next, turn, this.#subscriber, { error: (failure) => this.#recover(failure) });
  }

  #recover(failure: TurnFailure): void {
    if (failure.reason === "all_tried") this.#startRound(this.#failures.at(-1) ?? failure);
    // The untried accounts stayed full, but one that failed before the wait may serve the turn now.
    else if (failure.reason === "busy") this.#startRound(failure);
    else if (isRefusal(failure) || failure.reason === "internal") this.#subscriber.error(failure);
    else this.#moveOn(failure);
  }

  #moveOn(failure: TurnFailure): void {
    const { record } = this.#turn;
    this.#failures.push(failure);
    const isPoolsAnswer = failure.phase === "admission" && failure.accountId === undefined;
    if (isPoolsAnswer || !record.canSend) this.#giveUp(failure);
    else if (failure.accountId === undefined || failure.blame === "gateway") this.#startRound(failure);
    else this.#sendToUntried();
  }

  #sendToUntried(): void {
    const excluded = new Set(this.#turn.excluded);
    this.#failures.forEach(({ accountId, reason }, index) => {
      if (accountId !== undefined && (index >= this.#roundStart || LASTING.has(reason))) excluded.add(accountId);
    });
    this.send({ ...this.#turn, excluded });
  }

  #startRound(last: TurnFailure): void {
    const passing = this.#failures.slice(this.#roundStart).filter(({ reason }) => !LASTING.has(reason));
    // A rate limit names its own wait, which the pool observes, so waiting it out adds no load.
    const isFree = passing.some(({ reason }) => reason === "rate_limited");
    const ceilingMs = FIRST_BACKOFF_MS * 2 ** this.#rounds++;
    const delayMs = Math.min(ceilingMs * (0.5 + Math.random() / 2), MAX_BACKOFF_MS - this.#backedOffMs);
    if (passing.length === 0 || delayMs <= 0 || !(isFree || this.#budget.withdraw())) {
      this.#giveUp(last);
      return;
    }
    this.#roundStart = this.#failures.length;
    this.#backedOffMs += delayMs;
    const timer = setTimeout(() => this.#sendToUntried(), delayMs);
    this.#subscriber.add(() => clearTimeout(timer));
  }

  #giveUp(failure: TurnFailure): void {
    this.#subscriber.error(explainFailure(failure, this.#turn));
  }
}
