import {
  type Account,
  DEFAULT_TIMEOUTS,
  generates,
  type Handler,
  type Policy,
  type RoutedTurn,
  relay,
  type Turn,
  type TurnEvent,
} from "@turnpike/core";
import { Observable, type Subscriber } from "rxjs";
import { outOfTime } from "../admission/deadline.js";
import { hasBetterPlace, movedFrom, nextStep, type Step, wasCancelled } from "../recovery/next-step.js";
import type { AccountPool } from "./account-pool.js";
import { type Asker, waitOn } from "./account-records.js";
import { type Scope, scopeOf } from "./scope.js";
import type { Waiter } from "./waiting-lines.js";

export interface SelectionOptions {
  /** How long a turn may wait, in all, for an account that is full or briefly rate-limited. Default: 30 s. */
  readonly queueMs?: number;
}

/**
 * Gives a turn its account, holds a slot there while it runs, and tells the pool how it went.
 *
 * It leaves out accounts that are disabled, rate-limited, spent, full or without the model. Then it takes the account that
 * last served the session (its home), or else the one that the pool's strategy picks. It chooses anew for every turn, open
 * socket or not. Clients that have to wait take turns. Place it inside `recoverFirstFrame`.
 *
 * @example selectAccount(new AccountPool({ accounts }))
 */
export function selectAccount(pool: AccountPool, options: SelectionOptions = {}): Policy<Turn, RoutedTurn> {
  const { queueMs = DEFAULT_TIMEOUTS.queueMs } = options;
  return (next) => (turn) =>
    new Observable((subscriber) => new Selection(pool, queueMs, next, turn, subscriber).start());
}

/** Carries out what `nextStep` decides, until the turn has an account or has stopped. */
class Selection implements Waiter, Asker {
  readonly clientId: string;
  readonly turn: Turn;
  readonly scope: Scope;
  isFirstInLine = false;
  queueLeftMs = 0;
  readonly #pool: AccountPool;
  readonly #queueMs: number;
  readonly #next: Handler<RoutedTurn>;
  readonly #subscriber: Subscriber<TurnEvent>;
  readonly #session: string | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** On the record's clock, less the turn's earlier waits, so that the time since then is its total wait. */
  #waitingSince: number | undefined;

  constructor(
    pool: AccountPool,
    queueMs: number,
    next: Handler<RoutedTurn>,
    turn: Turn,
    subscriber: Subscriber<TurnEvent>,
  ) {
    this.clientId = turn.client.id;
    this.turn = turn;
    this.scope = scopeOf(turn);
    this.#pool = pool;
    this.#queueMs = queueMs;
    this.#next = next;
    this.#subscriber = subscriber;
    this.#session = turn.adopts ? undefined : pool.sessionKeyOf(turn);
  }

  start(): void {
    this.#subscriber.add(() => this.#stopWaiting());
    this.lookAgain(false);
  }

  lookAgain(isFirstInLine: boolean): void {
    try {
      this.isFirstInLine = isFirstInLine;
      const step = this.#decide();
      this.isFirstInLine = false;
      if (step.do !== "wait") this.#stopWaiting();
      if (step.do === "stop") throw step.failure;
      if (step.do === "send") this.#send(step.account);
      else if (step.do === "wait") this.#wait(step);
      else this.#lookAgainIn(step.ms);
    } catch (error) {
      this.#stopWaiting();
      if (this.turn.failover) this.turn.failover.hasGivenUp = true;
      this.#subscriber.error(error);
    }
  }

  #decide(): Step {
    const { turn } = this;
    const { record, failover, adopts, placement } = turn;
    // A wait can end just ahead of the deadline's timer. The account would then be blamed for the last one's failure.
    if (record.now() >= record.deadline) throw outOfTime(record);
    // A steered successor is already running there, whatever has become of the account.
    if (adopts) return { do: "send", account: adopts.account };
    const waitedMs = this.#waitingSince === undefined ? record.waitedMs : record.now() - this.#waitingSince;
    this.queueLeftMs = this.#queueMs - waitedMs;
    const homeId = this.#homeId();
    const isRetry = Boolean(failover?.failures.length) || record.attempts.some(wasCancelled);
    const isUsual = homeId !== undefined && !isRetry && (placement?.waitFor ?? homeId) === homeId;
    const home = isUsual ? this.#pool.ifReady(homeId, this) : undefined;
    if (home) return { do: "send", account: home };

    const view = this.#pool.view(this, homeId);
    const step = nextStep(turn, view, this.queueLeftMs);
    if (failover && step.do === "send") failover.movedFrom = movedFrom(turn, step.account, view);
    return step;
  }

  #homeId(): string | undefined {
    return this.turn.continuation?.accountId ?? (this.#session && this.#pool.homeOf(this.#session));
  }

  #send(account: Account): void {
    const { turn } = this;
    const pool = this.#pool;
    const session = this.#session;
    const subscriber = this.#subscriber;
    const { model } = turn.request;
    const origin = { account, model };
    const billing = turn.billing ?? (generates(turn.call) ? { model } : undefined);
    const canMove = (): boolean => hasBetterPlace(turn, account, pool.view(this, this.#homeId()));
    const slot = pool.records.takeSlot(account, this);
    subscriber.add(() => slot.release());
    // So that a new session's parallel turns stay together. From then on only a success moves its home.
    if (session !== undefined && pool.homeOf(session) === undefined) pool.setHome(session, account);

    const noteEnding = ({ failure, answeredLocally }: TurnEvent): void => {
      const isSuccess = !failure && !answeredLocally;
      slot.release(isSuccess ? "success" : failure);
      if (isSuccess && session !== undefined && !turn.request.isPrewarm) pool.setHome(session, account);
    };
    relay(this.#next, { ...turn, account, billing, canMove }, subscriber, {
      skipsDeltas: true,
      next: (event) => {
        // The slot is free before the client hears of the end, since its next turn may start at once.
        if (event.kind === "terminal") noteEnding(event);
        subscriber.next(event.kind === "preamble" || event.kind === "terminal" ? event.withFacts({ origin }) : event);
      },
      error: (failure) => {
        slot.release(failure);
        subscriber.error(failure.with({ accountId: account.id }));
      },
    });
  }

  #wait({ accounts, atMostMs }: Extract<Step, { do: "wait" }>): void {
    const { record } = this.turn;
    this.#waitingSince ??= record.now() - record.waitedMs;
    record.waitingSince = this.#waitingSince;
    this.#pool.records.lines.join(
      this,
      accounts.map((account) => waitOn(account, this.scope)),
    );
    this.#lookAgainIn(Math.ceil(atMostMs));
  }

  #lookAgainIn(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.lookAgain(false), ms);
  }

  #stopWaiting(): void {
    clearTimeout(this.#timer);
    if (this.#waitingSince === undefined) return;
    const { record } = this.turn;
    record.waitedMs = record.now() - this.#waitingSince;
    record.waitingSince = undefined;
    this.#waitingSince = undefined;
    this.#pool.records.lines.leave(this);
  }
}
