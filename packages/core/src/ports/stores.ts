import type { TurnSummary } from "../turn/turn-summary.js";
import type { HistoryStore } from "./history-store.js";

/**
 * A map that is read from memory, and that a store saves or shares in the background. The last write wins.
 * Values are JSON, and are not changed after they are set.
 */
export interface SharedMap<Value> {
  get(key: string): Value | undefined;
  /** Without `ttlMs` the entry stays until it is deleted. */
  set(key: string, value: Value, ttlMs?: number): void;
  delete(key: string): void;
  entries(): Iterable<readonly [string, Value]>;
  /** Tells of each later change, whichever process made it. An expiry is not one. */
  watch?(listener: (key: string, value: Value | undefined, previous: Value | undefined) => void): void;
}

export interface SharedMapOptions {
  /** Beyond this, the least recently used entries leave memory. Default: no bound. */
  readonly maxEntries?: number;
  /** Whether entries outlive a restart, and are seen by commands that run beside the gateway. */
  readonly durable?: boolean;
  /** Whether a deleted key stays deleted, even if a replica that had not heard of that changed it later. */
  readonly finalDeletes?: boolean;
}

/** Sums that outlive a restart and count every replica. They are read from memory, so others' share can lag briefly. */
export interface Counters {
  get(key: string): number;
  /** `expiresAt` is in Unix milliseconds, and is the same for every addition to a key. */
  add(key: string, amount: number, expiresAt: number): void;
}

/** Who made a stored response, and where it lives. */
export interface Owner {
  readonly clientId: string;
  readonly accountId: string;
  /** For a background response whose tokens are still to be counted: the model that it was asked of. */
  readonly unbilledModel?: string | undefined;
  /** The tokens of such a response that have been counted already, from estimates. */
  readonly countedInput?: number | undefined;
  readonly countedOutput?: number | undefined;
}

/** No call rejects: a store that is down reports that, and answers from what it has. */
export interface OwnerStore {
  /** Resolves once a restart, or another replica, would find it. */
  put(responseId: string, owner: Owner): Promise<void>;
  get(responseId: string): Promise<Owner | undefined>;
  /**
   * Replaces the owner with what `change` gives, if it gives one, with no other write in between. `change` may be run
   * again, and its last run counts.
   */
  update(responseId: string, change: (owner: Owner | undefined) => Owner | undefined): Promise<void>;
}

export type UsageDimension = "client" | "team" | "account" | "model" | "day" | "month";

export interface UsageQuery {
  readonly by: readonly UsageDimension[];
  /** UTC days as `YYYY-MM-DD`, both included. */
  readonly from?: string | undefined;
  readonly to?: string | undefined;
}

/** One group's sums. It has the dimensions that were asked for; a turn without a team or account has "". */
export interface UsageTotal extends Partial<Readonly<Record<UsageDimension, string>>> {
  readonly turns: number;
  readonly failedTurns: number;
  readonly estimatedTurns: number;
  /** Turns that used a model, tier or tool without a price. `cost` leaves out what has none. */
  readonly unpricedTurns: number;
  readonly inputTokens: number;
  readonly cachedTokens: number;
  readonly outputTokens: number;
  readonly reasoningTokens: number;
  readonly totalTokens: number;
  readonly cost: number;
}

export interface UsageStore {
  /** Queues the row and returns. It never throws. */
  add(row: TurnSummary): void;
  totals(query: UsageQuery): Promise<readonly UsageTotal[]>;
}

export interface Locks {
  /** Runs `work` while no other holder of the name does. Rejects, without running it, when that cannot be made sure of. */
  run<Result>(name: string, work: () => Promise<Result>): Promise<Result>;
}

/** Everything that a gateway keeps beyond one turn. */
export interface Stores {
  /** The same name gives the same map. */
  map<Value>(name: string, options?: SharedMapOptions): SharedMap<Value>;
  readonly counters: Counters;
  readonly owners: OwnerStore;
  readonly usage: UsageStore;
  readonly locks: Locks;
  /** Without it, conversations are kept in memory alone. */
  readonly history?: HistoryStore | undefined;
  /** False while replicas share keys, and these stores have never loaded them. */
  hasLoaded?(): boolean;
  /** Saves the changes to durable maps at once, and says where they have arrived. It never rejects. */
  saveNow?(): Promise<{ readonly onDisk: boolean; readonly shared: boolean }>;
  /** Writes what is still queued. */
  close(): Promise<void>;
}
