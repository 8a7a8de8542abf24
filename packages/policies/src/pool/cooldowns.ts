import type { Account, AccountCooldown, Stores, TurnFailure } from "@turnpike/core";
import { costOf } from "../recovery/failure-costs.js";
import { type Cooldown, CooldownStore, msUntil, type StoredCooldown } from "./cooldown-store.js";
import { covers, type Scope } from "./scope.js";

/** A reset can come sooner than it was announced, so one turn tries the account this often. */
const RECHECK_MS = 10 * 60_000;
/** So that an upstream which names a wait of next to nothing is not asked in a tight loop. */
const MIN_NAMED_MS = 100;
/** A request that has failed alike on this many accounts is the likelier cause. */
const MAX_COOLED_BY_ONE_REQUEST = 3;

/** One try on an account. */
export interface Try {
  readonly account: Account;
  readonly scope: Scope;
  /** By `performance.now()`. */
  readonly sentAt: number;
  /** The same turn's failures before this try. */
  readonly earlierFailures: readonly TurnFailure[];
}

/** Starts and ends cooldowns. An account has at most one on all of it, and one for each model and tier. */
export class Cooldowns {
  readonly #store: CooldownStore;

  constructor(stores: Pick<Stores, "map">) {
    this.#store = new CooldownStore(stores);
  }

  running(accountId: string): Cooldown[] {
    return this.#store.get(accountId).filter((cooldown) => leftMs(cooldown) > 0);
  }

  /** The cooldown that keeps such a turn back longest. One that is due for its recheck lets the turn through. */
  find(accountId: string, scope: Scope): Cooldown | undefined {
    let found: Cooldown | undefined;
    for (const cooldown of this.#store.get(accountId)) {
      if (!covers(cooldown.stored, scope) || leftMs(cooldown) <= 0 || isDueForRecheck(cooldown)) continue;
      if (!found || outlasts(cooldown, found)) found = cooldown;
    }
    return found;
  }

  /** A turn is going to the account. If it is the recheck, the turns behind it must not be. */
  noteSent({ account, scope }: Try): void {
    const cooldowns = this.#store.get(account.id);
    const isRechecked = (cooldown: Cooldown): boolean => covers(cooldown.stored, scope) && isDueForRecheck(cooldown);
    if (!cooldowns.some(isRechecked)) return;
    const postponed = ({ stored, clockOffset }: Cooldown): Cooldown => ({
      stored: { ...stored, recheckAt: Math.round(performance.now() + clockOffset) + RECHECK_MS },
      clockOffset,
    });
    this.#store.set(
      account.id,
      cooldowns.map((cooldown) => (isRechecked(cooldown) ? postponed(cooldown) : cooldown)),
    );
  }

  /** Returns the cooldown that the failure starts, if it starts one. */
  noteFailure({ account, scope, sentAt, earlierFailures }: Try, failure: TurnFailure): AccountCooldown | undefined {
    const rule = costOf(failure).cooldown;
    if (!rule || followsTheRequest(failure, earlierFailures)) return undefined;
    const isWide = !scope.isSideCall && isAboutWholeAccount(failure, account);
    const { model, tier } = isWide ? { model: undefined, tier: undefined } : scope;
    const cooldowns = this.#store.get(account.id);
    const old = cooldowns.find(({ stored }) => stored.model === model && stored.tier === tier);
    const repeated = old?.stored.state === rule.state && msUntil(old, "until") > -RECHECK_MS ? old : undefined;

    // Turns that were in flight together count once, and so do one turn's retries.
    const isStillDisabled = repeated?.stored.state === "disabled" && leftMs(repeated) > 0;
    const isSameBurst = repeated !== undefined && (isStillDisabled || !beganBefore(repeated, sentAt));
    const isOwnRetry = earlierFailures.some(({ accountId }) => accountId === account.id);
    const strikes = repeated ? repeated.stored.strikes + (isSameBurst || isOwnRetry ? 0 : 1) : 1;
    const now = Date.now();
    const namedMs = rule.state === "disabled" ? undefined : namedWaitMs(failure, now);
    const isLimit = rule.state === "spent" || rule.state === "rate_limited";
    // Only a limit is rechecked while it lasts, so only a limit may last as long as the upstream says.
    const ms = isLimit && namedMs ? namedMs : Math.min(namedMs ?? rule.firstMs * 2 ** (strikes - 1), rule.maxMs);
    if (isSameBurst && namedMs === undefined) return undefined;
    // A milder failure, or one that was already on its way, must not shorten a cooldown that keeps the account out.
    if (old && old.stored.state !== "cooling" && leftMs(old) > 0) {
      if (rule.state === "cooling" || (!beganBefore(old, sentAt) && ms <= leftMs(old))) return undefined;
    }

    const stored: StoredCooldown = {
      state: rule.state,
      cause: failure.reason,
      model,
      tier,
      since: isSameBurst ? now + Math.round(msUntil(repeated, "since")) : now,
      until: now + ms,
      recheckAt: now + (isLimit ? RECHECK_MS : ms),
      strikes,
    };
    const others = cooldowns.filter((other) => other !== old);
    this.#store.set(account.id, [...others, { stored, clockOffset: now - performance.now() }]);
    return isSameBurst ? undefined : stored;
  }

  /** A turn that was sent before a cooldown began says nothing about it. */
  noteSuccess({ account, scope, sentAt }: Try): void {
    this.clear(account.id, (cooldown) => covers(cooldown.stored, scope) && beganBefore(cooldown, sentAt));
  }

  clear(accountId: string, which: (cooldown: Cooldown) => boolean = () => true): void {
    const cooldowns = this.#store.get(accountId);
    if (cooldowns.some(which))
      this.#store.set(
        accountId,
        cooldowns.filter((cooldown) => !which(cooldown)),
      );
  }
}

/** A usage limit also ends by the wall clock, which alone goes on while a laptop sleeps. */
export function leftMs(cooldown: Cooldown): number {
  const { state, until } = cooldown.stored;
  const ms = msUntil(cooldown, "until");
  return state === "spent" ? Math.min(ms, until - Date.now()) : ms;
}

/** `time` is by `performance.now()`. */
export function beganBefore({ stored, clockOffset }: Cooldown, time: number): boolean {
  return stored.since - clockOffset < time;
}

/** For showing. If the wall clock has been stepped since the cooldown began, its end is given by the clock as it is now. */
export function describeCooldown(cooldown: Cooldown): AccountCooldown {
  const { state, cause, model, tier, until } = cooldown.stored;
  const end = Math.round(Date.now() + leftMs(cooldown));
  return { state, cause, model, tier, until: Math.abs(end - until) < 1000 ? until : end };
}

/** One that keeps the account out comes before one that only puts it last. */
export function outlasts(one: Cooldown, other: Cooldown): boolean {
  const keepsOut = ({ stored }: Cooldown): boolean => stored.state !== "cooling";
  return keepsOut(one) === keepsOut(other) ? leftMs(one) > leftMs(other) : keepsOut(one);
}

function isDueForRecheck(cooldown: Cooldown): boolean {
  return msUntil(cooldown, "recheckAt") <= 0 && leftMs(cooldown) > 0;
}

/** Credentials, credit and a login's main limits belong to the account. API and Azure limit each model separately. */
function isAboutWholeAccount({ reason, limit }: TurnFailure, { kind }: Account): boolean {
  if (reason === "unauthorized" || reason === "deactivated" || reason === "no_credit") return true;
  return limit === undefined && (reason === "spent" || (reason === "rate_limited" && kind === "codex"));
}

function followsTheRequest(failure: TurnFailure, earlier: readonly TurnFailure[]): boolean {
  if (costOf(failure).cooldown?.state !== "cooling" || failure.reason === "model_unsupported") return false;
  const alike = earlier.filter(({ reason }) => reason === failure.reason);
  return new Set(alike.map(({ accountId }) => accountId)).size >= MAX_COOLED_BY_ONE_REQUEST;
}

function namedWaitMs({ resetsAt = 0, retryAfterMs }: TurnFailure, now: number): number | undefined {
  const ms = resetsAt > now ? resetsAt - now : retryAfterMs;
  return ms ? Math.max(ms, MIN_NAMED_MS) : undefined;
}
