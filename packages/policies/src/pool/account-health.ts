import type { AccountState, Reason, SharedMap, TurnFailure } from "@turnpike/core";

const SECOND = 1000;
const MINUTE = 60 * SECOND;
/** A reset can come sooner than it was announced, so one turn tries the account this often. */
const RECHECK_MS = 10 * MINUTE;
/** How long after a hold the next one still counts as a repeat. */
const REMEMBER_MS = 10 * MINUTE;

/** Why an account is kept back, and for how long. Times are Unix milliseconds. */
export interface Cooldown {
  readonly state: Extract<AccountState, "cooling" | "rate_limited" | "spent" | "disabled">;
  readonly cause: Reason;
  readonly since: number;
  readonly until: number;
  readonly recheckAt: number;
  readonly strikes: number;
  /** Set when the hold is on one model's limit alone. */
  readonly model?: string | undefined;
}

interface Penalty {
  readonly state: Cooldown["state"];
  /** Where the upstream names no time. It doubles with each repeat, up to `maxMs`. */
  readonly firstMs: number;
  readonly maxMs: number;
}

const COOL: Penalty = { state: "cooling", firstMs: 20 * SECOND, maxMs: 5 * MINUTE };
const DISABLE: Penalty = { state: "disabled", firstMs: MINUTE, maxMs: 30 * MINUTE };
/** Other reasons are the fault of the client, the route or the gateway, and cost the account nothing. */
const PENALTIES: Partial<Record<Reason, Penalty>> = {
  broken: COOL,
  timeout: COOL,
  protocol: COOL,
  server_error: COOL,
  forbidden: COOL,
  overloaded: { ...COOL, firstMs: 5 * SECOND },
  rate_limited: { state: "rate_limited", firstMs: SECOND, maxMs: 5 * MINUTE },
  spent: { state: "spent", firstMs: 5 * MINUTE, maxMs: 60 * MINUTE },
  no_credit: { state: "spent", firstMs: 60 * MINUTE, maxMs: 60 * MINUTE },
  unauthorized: DISABLE,
  deactivated: DISABLE,
};

/** The cooldowns of each account: at most one hold on the whole account, and one for each model with its own limit. */
export class AccountHealth {
  readonly #holds: SharedMap<readonly Cooldown[]>;

  constructor(holds: SharedMap<readonly Cooldown[]>) {
    this.#holds = holds;
  }

  /** The holds that have not run out. */
  holds(accountId: string, now: number): Cooldown[] {
    return this.#holds.get(accountId)?.filter(({ until }) => until > now) ?? [];
  }

  /** The hold that a turn for this model meets. One that is due for its recheck lets the turn by. */
  holdOn(accountId: string, model: string, now: number): Cooldown | undefined {
    let found: Cooldown | undefined;
    for (const hold of this.#holds.get(accountId) ?? []) {
      if (hold.until <= now || hold.recheckAt <= now || !covers(hold, model)) continue;
      if (!found || found.state === "cooling") found = hold;
    }
    return found;
  }

  /** A turn is going to the account. If it is the recheck, the turns behind it must not be. */
  noteChosen(accountId: string, model: string, now: number): void {
    const isDue = (hold: Cooldown): boolean => hold.recheckAt <= now && hold.until > now && covers(hold, model);
    const holds = this.#holds.get(accountId);
    if (holds?.some(isDue))
      this.#save(
        accountId,
        holds.map((hold) => (isDue(hold) ? { ...hold, recheckAt: now + RECHECK_MS } : hold)),
      );
  }

  /** Returns the new hold, unless the failure is one of a burst that has been counted, or costs nothing. */
  noteFailure(accountId: string, model: string, failure: TurnFailure, sentAt: number): Cooldown | undefined {
    const penalty = PENALTIES[failure.reason];
    if (!penalty || failure.blame === "client" || failure.blame === "route" || failure.blame === "gateway")
      return undefined;
    const now = Date.now();
    const scope =
      failure.limit !== undefined && penalty.state !== "cooling" && penalty.state !== "disabled" ? model : undefined;
    const holds = this.#holds.get(accountId) ?? [];
    const old = holds.find((hold) => hold.model === scope);
    const isRepeat = old?.state === penalty.state;
    const isSameBurst = isRepeat && sentAt <= old.since;
    const strikes = isRepeat ? old.strikes + (isSameBurst ? 0 : 1) : 1;
    const named = penalty.state === "disabled" ? undefined : namedEnd(failure, now);
    const until = named ?? now + Math.min(penalty.firstMs * 2 ** (strikes - 1), penalty.maxMs);
    // A late or lesser failure must not shorten a hold that keeps the account out.
    const isOutweighed =
      old &&
      old.until > now &&
      old.state !== "cooling" &&
      (penalty.state === "cooling" || (sentAt <= old.since && until <= old.until));
    if (isOutweighed || (isSameBurst && named === undefined)) return undefined;
    const since = isSameBurst ? old.since : now;
    const recheckAt = penalty.state === "disabled" ? until : now + RECHECK_MS;
    const hold: Cooldown = {
      state: penalty.state,
      cause: failure.reason,
      since,
      until,
      recheckAt,
      strikes,
      model: scope,
    };
    this.#save(accountId, [...holds.filter((other) => other !== old), hold]);
    return isSameBurst ? undefined : hold;
  }

  /** A turn that was sent before a hold began says nothing about it. */
  noteSuccess(accountId: string, model: string, sentAt: number): void {
    this.clear(accountId, (hold) => covers(hold, model) && hold.since < sentAt);
  }

  clear(accountId: string, which: (hold: Cooldown) => boolean = () => true): void {
    const holds = this.#holds.get(accountId);
    if (holds?.some(which))
      this.#save(
        accountId,
        holds.filter((hold) => !which(hold)),
      );
  }

  #save(accountId: string, all: readonly Cooldown[]): void {
    const now = Date.now();
    const holds = all.filter(({ until }) => until + REMEMBER_MS > now);
    if (holds.length === 0) this.#holds.delete(accountId);
    else this.#holds.set(accountId, holds, Math.ceil(Math.max(...holds.map(({ until }) => until)) - now + REMEMBER_MS));
  }
}

function covers(hold: Cooldown, model: string): boolean {
  return hold.model === undefined || hold.model === model;
}

function namedEnd({ resetsAt, retryAfterMs }: TurnFailure, now: number): number | undefined {
  if (resetsAt !== undefined && resetsAt > now) return resetsAt;
  return retryAfterMs ? now + retryAfterMs : undefined;
}
