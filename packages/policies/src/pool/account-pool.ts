import {
  type Account,
  type AccountStatus,
  generates,
  type Logger,
  memoryMap,
  type PoolControl,
  type QuotaWindow,
  type SharedMap,
  type Stores,
  sessionOf,
  type Turn,
  TurnFailure,
} from "@turnpike/core";
import { AccountHealth } from "./account-health.js";
import { AccountLoad } from "./account-load.js";
import { QuotaBook } from "./quota-book.js";
import { byPriorityQuotaAndLoad, type SelectionStrategy } from "./selection-strategy.js";
import { healthiest, isEligible, type Refusal, refuse, type Standing } from "./standing.js";

const AFFINITY_MS = 24 * 3_600_000;

export interface PoolSettings {
  readonly accounts: readonly Account[];
  readonly strategy?: SelectionStrategy | undefined;
  /** An account that has used this much of a limit goes last. Default: 95. */
  readonly restAtPercent?: number | undefined;
}

export interface PoolOptions extends PoolSettings {
  /** Where cooldowns, quota, affinity and pauses are kept. Default: in this pool alone. */
  readonly stores?: Pick<Stores, "map">;
  readonly logger?: Logger;
}

/** One turn's slot on an account. The first call to `end` frees it. */
export interface Lease {
  readonly account: Account;
  end(outcome?: "completed" | TurnFailure): void;
}

/** The accounts, and all that is known of them. `selectAccount` draws from it. */
export class AccountPool implements PoolControl {
  #settings: PoolSettings = { accounts: [] };
  #byId: ReadonlyMap<string, Account> = new Map();
  #choices = 0;
  readonly #loads = new Map<string, AccountLoad>();
  readonly #waiters = new Set<() => void>();
  readonly #health: AccountHealth;
  readonly #quota: QuotaBook;
  readonly #affinity: SharedMap<string>;
  readonly #pauses: SharedMap<true>;
  readonly #logger: Logger | undefined;

  constructor({ stores = { map: (_name, options) => memoryMap(options) }, logger, ...settings }: PoolOptions) {
    this.#health = new AccountHealth(stores.map("holds"));
    this.#quota = new QuotaBook(stores.map("quota"));
    this.#affinity = stores.map("affinity", { maxEntries: 100_000 });
    this.#pauses = stores.map("pauses", { durable: true });
    this.#logger = logger;
    this.configure(settings);
  }

  get accounts(): readonly Account[] {
    return this.#settings.accounts;
  }

  /** Takes effect from the next choice. An account that the upstream disabled is tried again, since its key may be new. */
  configure(settings: PoolSettings): void {
    for (const { id } of this.accounts) this.#health.clear(id, ({ state }) => state === "disabled");
    this.#settings = settings;
    this.#byId = new Map(settings.accounts.map((account) => [account.id, account]));
    this.#wakeWaiters();
  }

  /** Takes a slot on the best account for the turn, or says why there is none. */
  acquire(turn: Turn): Lease | Refusal {
    const now = Date.now();
    const adopted = turn.adopts && this.#byId.get(turn.adopts.accountId);
    // A steered successor is already running there, whatever has become of the account.
    if (adopted) return this.#lease(adopted, turn, now);
    const session = this.accounts.length > 1 && generates(turn.call) ? sessionOf(turn) : undefined;
    const home = session === undefined ? undefined : this.#affinity.get(session);
    const choice = this.#choose(turn, turn.continuation?.accountId ?? home, now);
    if ("failure" in choice) return choice;
    if (session !== undefined && choice.id !== home) this.#affinity.set(session, choice.id, AFFINITY_MS);
    return this.#lease(choice, turn, now);
  }

  /** Calls `wake` whenever a slot may have come free, longest waiter first. Returns the function that stops that. */
  onChange(wake: () => void): () => void {
    this.#waiters.add(wake);
    return () => void this.#waiters.delete(wake);
  }

  noteQuota(accountId: string, windows: readonly QuotaWindow[]): void {
    this.#quota.note(accountId, windows);
  }

  /** A poll that shows room also ends a usage limit that began before it was asked. */
  notePolledQuota(accountId: string, windows: readonly QuotaWindow[], askedAt: number): void {
    this.noteQuota(accountId, windows);
    if (windows.length === 0 || windows.some(({ usedPercent }) => usedPercent >= 100)) return;
    this.#health.clear(
      accountId,
      ({ cause, model, since }) => cause === "spent" && model === undefined && since < askedAt,
    );
  }

  status(): AccountStatus[] {
    const now = Date.now();
    return this.accounts.map((account) => {
      const { id, kind, priority } = account;
      const holds = this.#health.holds(id, now);
      const hold = holds.find(({ model }) => model === undefined);
      return {
        id,
        kind,
        priority,
        state: this.#stateOf(account, hold?.state, this.#quota.usedPercent(id, now)),
        cause: hold?.cause,
        until: hold?.until,
        inFlight: this.#loadOf(id).inFlight,
        quota: this.#quota.windows(id, now),
        spentModels: holds.flatMap(({ model, until }) => (model === undefined ? [] : [{ model, until }])),
      };
    });
  }

  setPaused(accountId: string, paused: boolean): boolean {
    return this.#operate(accountId, () =>
      paused ? this.#pauses.set(accountId, true) : this.#pauses.delete(accountId),
    );
  }

  clearCooldown(accountId: string): boolean {
    return this.#operate(accountId, () => {
      this.#health.clear(accountId);
      this.#quota.forget(accountId);
    });
  }

  #operate(accountId: string, action: () => void): boolean {
    if (!this.#byId.has(accountId)) return false;
    action();
    this.#wakeWaiters();
    return true;
  }

  #choose(turn: Turn, ownId: string | undefined, now: number): Account | Refusal {
    const own = ownId === undefined ? undefined : this.#byId.get(ownId);
    const isUntried = (account: Account): boolean => !turn.excluded?.has(account.id);
    if (own && isUntried(own) && isEligible(own, turn) && this.#standing(own, turn, now).state === "ready") return own;

    const isPinned = turn.continuation?.isPinned();
    const eligible = this.accounts
      .filter((account) => (!isPinned || account === own) && isEligible(account, turn))
      .map((account) => this.#standing(account, turn, now));
    const untried = turn.excluded ? eligible.filter(({ account }) => isUntried(account)) : eligible;
    const candidates = healthiest(untried);
    const [first, second] = candidates;
    if (!first) return refuse(turn, eligible, untried, now);
    if (!second) return first.account;
    // In recovery the session's own account is merely the one that failed last.
    if (own && !turn.excluded && candidates.some(({ account }) => account === own)) return own;
    const chosen = (this.#settings.strategy ?? byPriorityQuotaAndLoad)(candidates, turn);
    if (candidates.some(({ account }) => account === chosen?.account)) return chosen.account;
    throw new TurnFailure({
      blame: "gateway",
      phase: "admission",
      message: "The selection strategy chose none of its candidates.",
    });
  }

  #standing(account: Account, turn: Turn, now: number): Standing {
    const load = this.#loadOf(account.id);
    const usedPercent = this.#quota.usedPercent(account.id, now);
    const found = this.#health.holdOn(account.id, turn.request.model, now);
    // A spent account can still list its models, and fetch or cancel what it has stored.
    const hold = found?.state === "spent" && !generates(turn.call) ? undefined : found;
    const state = this.#stateOf(account, hold?.state, usedPercent);
    const hasRoom = load.inFlight < account.maxConcurrent && !(load.isAtPace(now) && wasRateLimited(turn));
    const isFull = !hasRoom && (state === "ready" || state === "resting" || state === "cooling");
    return {
      account,
      hold,
      usedPercent,
      inFlight: load.inFlight,
      lastChosen: load.lastChosen,
      state: isFull ? "full" : state,
    };
  }

  #stateOf(account: Account, held: AccountStatus["state"] | undefined, usedPercent: number): AccountStatus["state"] {
    if (account.disabled) return "off";
    if (this.#pauses.get(account.id)) return "paused";
    return held ?? (usedPercent >= (this.#settings.restAtPercent ?? 95) ? "resting" : "ready");
  }

  #lease(account: Account, turn: Turn, sentAt: number): Lease {
    const { id } = account;
    const { model } = turn.request;
    const load = this.#loadOf(id);
    load.inFlight++;
    load.lastChosen = ++this.#choices;
    if (generates(turn.call)) this.#health.noteChosen(id, model, sentAt);
    let hasEnded = false;
    const end: Lease["end"] = (outcome) => {
      if (hasEnded) return;
      hasEnded = true;
      load.inFlight--;
      if (outcome === "completed") {
        load.noteSuccess();
        this.#health.noteSuccess(id, model, sentAt);
      } else if (outcome) {
        const hold = this.#health.noteFailure(id, model, outcome, sentAt);
        if (outcome.reason === "rate_limited") load.noteRateLimit(Date.now() + (outcome.retryAfterMs ?? 0));
        if (hold)
          this.#logger?.warn(
            { account: id, state: hold.state, cause: hold.cause, until: hold.until },
            "An account is held back",
          );
      }
      this.#wakeWaiters();
    };
    return { account, end };
  }

  #loadOf(accountId: string): AccountLoad {
    const load = this.#loads.get(accountId) ?? new AccountLoad();
    if (load.lastChosen === 0) this.#loads.set(accountId, load);
    return load;
  }

  #wakeWaiters(): void {
    if (this.#waiters.size === 0) return;
    queueMicrotask(() => {
      for (const wake of this.#waiters) wake();
    });
  }
}

function wasRateLimited({ record }: Turn): boolean {
  return record.attempts.some(({ failure }) => failure?.reason === "rate_limited");
}
