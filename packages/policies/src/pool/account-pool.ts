import {
  type Account,
  type AccountStatus,
  DEFAULT_POOL,
  generates,
  type Logger,
  memoryMap,
  type PoolControl,
  type QuotaWindow,
  type SharedMap,
  type Stores,
  sessionOf,
  type Turn,
} from "@turnpike/core";
import { AccountRecords, type Lease } from "./account-records.js";
import type { Availability } from "./availability.js";
import { chooseAccount } from "./choose-account.js";
import type { NoAccount } from "./no-account.js";
import type { SelectionStrategy } from "./selection-strategy.js";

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

/** The accounts that `selectAccount` draws from, the sessions' affinity to them, and an operator's controls. */
export class AccountPool implements PoolControl {
  #settings: PoolSettings = { accounts: [] };
  #byId: ReadonlyMap<string, Account> = new Map();
  readonly #records: AccountRecords;
  readonly #affinity: SharedMap<string>;
  readonly #waiters = new Set<() => void>();

  constructor({ stores = { map: (_name, options) => memoryMap(options) }, logger, ...settings }: PoolOptions) {
    this.#records = new AccountRecords(stores, logger, () => this.#wakeWaiters());
    this.#affinity = stores.map("affinity", { maxEntries: 100_000 });
    this.configure(settings);
  }

  get accounts(): readonly Account[] {
    return this.#settings.accounts;
  }

  /** Takes effect from the next choice. An account that the upstream disabled is tried again, since its key may be new. */
  configure(settings: PoolSettings): void {
    for (const { id } of this.accounts) this.#records.health.clear(id, ({ state }) => state === "disabled");
    this.#settings = settings;
    this.#records.restAtPercent = settings.restAtPercent ?? DEFAULT_POOL.restAtPercent;
    this.#byId = new Map(settings.accounts.map((account) => [account.id, account]));
    this.#wakeWaiters();
  }

  /** Takes a slot on the best account for the turn, or says why there is none. */
  acquire(turn: Turn): Lease | NoAccount {
    const now = Date.now();
    // A steered successor is already running there, whatever has become of the account.
    if (turn.adopts) return this.#records.lease(turn.adopts.account, turn, now);
    const session = this.accounts.length > 1 && generates(turn.call) ? sessionOf(turn) : undefined;
    const home = session === undefined ? undefined : this.#affinity.get(session);
    const ownId = turn.continuation?.accountId ?? home;
    const own = ownId === undefined ? undefined : this.#byId.get(ownId);
    const { accounts, strategy } = this.#settings;
    const standingOf = (account: Account): Availability => this.#records.standing(account, turn, now);
    const choice = chooseAccount(turn, { accounts, own, strategy, standingOf }, now);
    if ("failure" in choice) return choice;
    if (session !== undefined && choice.id !== home) this.#affinity.set(session, choice.id, AFFINITY_MS);
    return this.#records.lease(choice, turn, now);
  }

  /** Calls `wake` whenever a slot may have come free, longest waiter first. Returns the function that stops that. */
  onChange(wake: () => void): () => void {
    this.#waiters.add(wake);
    return () => void this.#waiters.delete(wake);
  }

  noteQuota(accountId: string, windows: readonly QuotaWindow[]): void {
    this.#records.quota.note(accountId, windows);
  }

  /** A poll that shows room also ends a usage limit that began before it was asked. */
  notePolledQuota(accountId: string, windows: readonly QuotaWindow[], askedAt: number): void {
    this.noteQuota(accountId, windows);
    if (windows.length === 0 || windows.some(({ usedPercent }) => usedPercent >= 100)) return;
    this.#records.health.clear(
      accountId,
      ({ cause, model, since }) => cause === "spent" && model === undefined && since < askedAt,
    );
  }

  status(): AccountStatus[] {
    const now = Date.now();
    return this.accounts.map((account) => this.#records.status(account, now));
  }

  setPaused(accountId: string, paused: boolean): boolean {
    return this.#operate(accountId, () =>
      paused ? this.#records.pauses.set(accountId, true) : this.#records.pauses.delete(accountId),
    );
  }

  clearCooldown(accountId: string): boolean {
    return this.#operate(accountId, () => {
      this.#records.health.clear(accountId);
      this.#records.quota.forget(accountId);
    });
  }

  #operate(accountId: string, action: () => void): boolean {
    if (!this.#byId.has(accountId)) return false;
    action();
    this.#wakeWaiters();
    return true;
  }

  #wakeWaiters(): void {
    if (this.#waiters.size === 0) return;
    queueMicrotask(() => {
      for (const wake of this.#waiters) wake();
    });
  }
}
