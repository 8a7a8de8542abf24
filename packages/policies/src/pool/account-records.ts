import {
  type Account,
  type AccountState,
  type AccountStatus,
  DEFAULT_POOL,
  generates,
  type Logger,
  type SharedMap,
  type Stores,
  type Turn,
  type TurnFailure,
} from "@turnpike/core";
import { AccountLoad } from "./account-load.js";
import { AccountOutcomes } from "./account-outcomes.js";
import type { Availability } from "./availability.js";
import type { Cooldown } from "./cooldown-store.js";
import { Cooldowns, describeCooldown, leftMs, outlasts, type Try } from "./cooldowns.js";
import { QuotaBook } from "./quota-book.js";
import { covers, type Scope } from "./scope.js";
import { type Wait, WaitingLines } from "./waiting-lines.js";

const SLOT_LINE = "";

/** One turn's place among an account's `maxConcurrent`. The first call to `release` frees it. */
export interface Slot {
  /** Without an outcome, as when the client leaves, nothing is learnt of the account. */
  release(outcome?: "success" | TurnFailure): void;
}

/** Who is asking for an account. */
export interface Asker {
  readonly turn: Turn;
  readonly scope: Scope;
  /** It has waited its turn, so it need not give way to those that still wait. */
  readonly isFirstInLine: boolean;
  /** How much longer it may wait. */
  readonly queueLeftMs: number;
}

/** All that is known of each account, by its id. It outlives reloads. */
export class AccountRecords {
  restAtPercent: number = DEFAULT_POOL.restAtPercent;
  readonly cooldowns: Cooldowns;
  readonly quota: QuotaBook;
  readonly pauses: SharedMap<true>;
  readonly lines = new WaitingLines();
  readonly #local = new Map<string, { readonly load: AccountLoad; readonly outcomes: AccountOutcomes }>();
  readonly #unreachableRoutes = new Set<string>();
  readonly #logger: Logger | undefined;
  #choices = 0;

  constructor(stores: Pick<Stores, "map">, logger: Logger | undefined) {
    this.cooldowns = new Cooldowns(stores);
    this.quota = new QuotaBook(stores);
    this.pauses = stores.map("pauses", { durable: true });
    this.#logger = logger;
  }

  /** The account as an operator sees it. */
  status(account: Account): AccountStatus {
    const { id, kind, priority, route } = account;
    const { load, outcomes } = this.#localOf(id);
    const { lastServed, lastSuccessAt, lastFailure, credentialsRefused } = outcomes;
    const running = this.cooldowns.running(id);
    const cooldowns = running.map(describeCooldown);
    // One model's cooldown stands for the account unless another model is known to work there.
    const main = running
      .filter(({ stored }) => stored.cause !== "model_unsupported" && (!lastServed || covers(stored, lastServed)))
      .reduce<Cooldown | undefined>((found, other) => (!found || outlasts(other, found) ? other : found), undefined);
    const state = this.#stateOf(account, main, this.quota.usedPercent(id, lastServed?.model));
    const shown = main?.stored.state === state ? describeCooldown(main) : undefined;
    return {
      id,
      kind,
      priority,
      state,
      cause: shown?.cause,
      until: shown?.until,
      inFlight: load.inFlight,
      quota: this.quota.windows(id),
      cooldowns,
      spentModels: cooldowns.flatMap(({ state, model, until }) =>
        state === "spent" && model !== undefined ? [{ model, until }] : [],
      ),
      lastSuccessAt,
      lastFailure,
      reachable: !this.#unreachableRoutes.has(route.key),
      credentialsRefused: credentialsRefused || cooldowns.some(({ state }) => state === "disabled"),
    };
  }

  /** The account as one turn sees it. */
  availability(account: Account, asker: Asker): Availability {
    const { turn, scope } = asker;
    const { load, outcomes } = this.#localOf(account.id);
    const usedPercent = this.quota.usedPercent(account.id, scope.model);
    const found = this.cooldowns.find(account.id, scope);
    // A spent account can still list its models, and fetch or cancel what it has stored.
    const isExempt = found?.stored.state === "spent" && !generates(turn.call) && !hasMet("spent", turn);
    const cooldown = isExempt ? undefined : found;
    const state = this.#stateOf(account, cooldown, usedPercent);
    const isInDoubt =
      cooldown?.stored.state === state &&
      outcomes.isInDoubt(cooldown.stored.cause, hasMet(cooldown.stored.cause, turn, account.id));
    const takesTurns = state === "ready" || state === "resting" || state === "cooling" || isInDoubt;
    return {
      account,
      state: (takesTurns ? this.#whyNoRoom(account, load, asker) : undefined) ?? state,
      cooldown: cooldown && describeCooldown(cooldown),
      cooldownMs: cooldown && state !== "cooling" ? leftMs(cooldown) : 0,
      isLastResort: cooldown?.stored.cause === "model_unsupported" || isInDoubt,
      isReachable: !this.#unreachableRoutes.has(account.route.key),
      failingMs: outcomes.failingMs,
      usedPercent,
      inFlight: load.inFlight,
      lastChosen: load.lastChosen,
    };
  }

  /** Takes a slot. What its end tells of the account is recorded. */
  takeSlot(account: Account, { turn, scope }: Asker): Slot {
    const { load } = this.#localOf(account.id);
    const attempt: Try = { account, scope, sentAt: performance.now(), earlierFailures: turn.failover?.failures ?? [] };
    load.inFlight++;
    load.lastChosen = ++this.#choices;
    if (generates(turn.call)) this.cooldowns.noteSent(attempt);
    let isReleased = false;
    return {
      release: (outcome) => {
        if (isReleased) return;
        isReleased = true;
        load.inFlight--;
        if (outcome === "success") this.#noteSuccess(attempt, generates(turn.call));
        else if (outcome) this.#noteFailure(attempt, outcome);
        this.lines.wake(account.id);
      },
    };
  }

  #noteSuccess(attempt: Try, hasRunModel: boolean): void {
    const { load, outcomes } = this.#localOf(attempt.account.id);
    this.#unreachableRoutes.delete(attempt.account.route.key);
    outcomes.noteSuccess();
    if (!hasRunModel) return;
    outcomes.lastServed = attempt.scope;
    load.noteSuccess();
    this.cooldowns.noteSuccess(attempt);
  }

  #noteFailure(attempt: Try, failure: TurnFailure): void {
    const { id, route } = attempt.account;
    const { load, outcomes } = this.#localOf(id);
    if (failure.reason === "unreachable") this.#unreachableRoutes.add(route.key);
    else if (failure.status !== undefined && failure.phase !== "admission") this.#unreachableRoutes.delete(route.key);
    outcomes.noteFailure(failure, attempt.scope);
    const cooldown = this.cooldowns.noteFailure(attempt, failure);
    const limit = failure.reason === "rate_limited" ? this.cooldowns.find(id, attempt.scope) : undefined;
    if (limit?.stored.state === "rate_limited") load.noteRateLimit(limit.stored, leftMs(limit));
    if (!cooldown) return;
    const { state, cause, until, model, tier } = cooldown;
    this.#logger?.warn({ account: id, state, cause, until, model, tier }, "An account is in cooldown");
  }

  #stateOf(account: Account, cooldown: Cooldown | undefined, usedPercent: number): AccountState {
    if (account.disabled) return "off";
    if (this.pauses.get(account.id)) return "paused";
    return cooldown?.stored.state ?? (usedPercent >= this.restAtPercent ? "resting" : "ready");
  }

  /** A turn gives way to those that wait, unless that would fail it. */
  #whyNoRoom({ id, maxConcurrent }: Account, load: AccountLoad, asker: Asker): "rate_limited" | "full" | undefined {
    const { turn, scope, isFirstInLine } = asker;
    const isFull = load.inFlight >= maxConcurrent;
    if (asker.queueLeftMs <= 0) return isFull ? "full" : undefined;
    const isBehind = (line: string): boolean => !isFirstInLine && this.lines.isAnyWaiting(id, line);
    const isPaced = load.isAtReducedConcurrency(scope) && (isFirstInLine || hasMet("rate_limited", turn));
    if (isPaced || isBehind(rateLimitLine(scope))) return "rate_limited";
    return isFull || this.lines.isRejoining || isBehind(SLOT_LINE) ? "full" : undefined;
  }

  #localOf(accountId: string): { readonly load: AccountLoad; readonly outcomes: AccountOutcomes } {
    let local = this.#local.get(accountId);
    if (!local) {
      local = { load: new AccountLoad(), outcomes: new AccountOutcomes() };
      this.#local.set(accountId, local);
    }
    return local;
  }
}

/** What a turn waits for on an account that is full or rate-limited. */
export function waitOn({ account, state, cooldownMs }: Availability, scope: Scope): Wait {
  return {
    accountId: account.id,
    line: state === "full" ? SLOT_LINE : rateLimitLine(scope),
    ms: cooldownMs || undefined,
  };
}

function rateLimitLine({ model, tier }: Scope): string {
  return `${model}\n${tier}`;
}

function hasMet(wanted: TurnFailure["reason"], { failover }: Turn, on?: string): boolean {
  return (
    failover?.failures.some(({ reason, accountId }) => reason === wanted && (on ?? accountId) === accountId) ?? false
  );
}
