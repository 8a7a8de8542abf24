import {
  type Account,
  type AccountStatus,
  DEFAULT_POOL,
  generates,
  hasConversation,
  type Logger,
  memoryMap,
  type PoolControl,
  type QuotaWindow,
  type SharedMap,
  type Stores,
  sessionOf,
  type Turn,
} from "@turnpike/core";
import type { PoolView } from "../recovery/next-step.js";
import { AccountRecords, type Asker } from "./account-records.js";
import { isEligible } from "./availability.js";
import { beganBefore } from "./cooldowns.js";
import type { SelectionStrategy } from "./selection-strategy.js";

const HOME_MS = 24 * 3_600_000;

export interface PoolSettings {
  readonly accounts: readonly Account[];
  readonly strategy?: SelectionStrategy | undefined;
  /** An account that has used this much of a limit goes last. Default: 95. */
  readonly restAtPercent?: number | undefined;
}

export interface PoolOptions extends PoolSettings {
  /** Where cooldowns, quota, sessions' homes and pauses are kept. Default: in this pool alone. */
  readonly stores?: Pick<Stores, "map">;
  readonly logger?: Logger;
}

/** The accounts that `selectAccount` draws from, each session's home among them, and an operator's controls. */
export class AccountPool implements PoolControl {
  /** For `selectAccount`. */
  readonly records: AccountRecords;
  #settings: PoolSettings = { accounts: [] };
  #byId: ReadonlyMap<string, Account> = new Map();
  readonly #homes: SharedMap<string>;

  constructor({ stores = { map: (_name, options) => memoryMap(options) }, logger, ...settings }: PoolOptions) {
    this.records = new AccountRecords(stores, logger);
    this.#homes = stores.map("affinity", { maxEntries: 100_000 });
    this.configure(settings);
  }

  get accounts(): readonly Account[] {
    return this.#settings.accounts;
  }

  /** Takes effect from the next choice. An account that the upstream disabled is tried again, since its key may be new. */
  configure(settings: PoolSettings): void {
    for (const { id } of this.accounts) this.records.cooldowns.clear(id, ({ stored }) => stored.state === "disabled");
    this.#settings = settings;
    this.records.restAtPercent = settings.restAtPercent ?? DEFAULT_POOL.restAtPercent;
    this.#byId = new Map(settings.accounts.map((account) => [account.id, account]));
    this.records.lines.wakeAll();
  }

  /** The key of the turn's session, where it can have a home. */
  sessionKeyOf(turn: Turn): string | undefined {
    return this.accounts.length > 1 && generates(turn.call) && hasConversation(turn.call) ? sessionOf(turn) : undefined;
  }

  homeOf(session: string): string | undefined {
    return this.#homes.get(session);
  }

  setHome(session: string, { id }: Account): void {
    if (this.#homes.get(session) !== id) this.#homes.set(session, id, HOME_MS);
  }

  /** The account with this id, if the turn may use it and it is ready. Most turns need to know no more of the pool. */
  ifReady(accountId: string, asker: Asker): Account | undefined {
    const account = this.#byId.get(accountId);
    if (!account || !isEligible(account, asker.turn)) return undefined;
    return this.records.availability(account, asker).state === "ready" ? account : undefined;
  }

  view(asker: Asker, homeId: string | undefined): PoolView {
    const { turn } = asker;
    const isPinned = turn.continuation?.isPinned();
    const accounts = this.accounts
      .filter((account) => (!isPinned || account.id === homeId) && isEligible(account, turn))
      .map((account) => this.records.availability(account, asker));
    return { accounts, homeId, strategy: this.#settings.strategy };
  }

  noteQuota(accountId: string, windows: readonly QuotaWindow[]): void {
    this.records.quota.note(accountId, windows);
  }

  /** A poll that shows room also ends a usage limit that began before it was asked, which was at this `performance.now()`. */
  notePolledQuota(accountId: string, windows: readonly QuotaWindow[], askedAt: number): void {
    this.noteQuota(accountId, windows);
    if (windows.length === 0 || windows.some(({ usedPercent }) => usedPercent >= 100)) return;
    this.records.cooldowns.clear(accountId, (cooldown) => {
      const { cause, model } = cooldown.stored;
      return cause === "spent" && model === undefined && beganBefore(cooldown, askedAt);
    });
  }

  status(): AccountStatus[] {
    return this.accounts.map((account) => this.records.status(account));
  }

  setPaused(accountId: string, paused: boolean): boolean {
    const { pauses } = this.records;
    return this.#operate(accountId, () => (paused ? pauses.set(accountId, true) : pauses.delete(accountId)));
  }

  /** Ends all of the account's cooldowns. Its quota readings stay, so one that is nearly spent goes on resting. */
  clearCooldown(accountId: string): boolean {
    return this.#operate(accountId, () => this.records.cooldowns.clear(accountId));
  }

  #operate(accountId: string, action: () => void): boolean {
    if (!this.#byId.has(accountId)) return false;
    action();
    this.records.lines.wakeAll();
    return true;
  }
}
