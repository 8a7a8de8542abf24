// What the dashboard reads from the admin API. `@turnpike/ops` is compiled against these types too.
import type {
  AccountState,
  AccountStatus,
  ClientUsage,
  Delivery,
  ListedKey,
  TurnSummary,
  UsageTotal,
} from "@turnpike/core";

/**
 * An account's state, or what is wrong with one that the pool would still try:
 * its route is `unreachable`, it has had its `key_refused`, it is `failing`, or one model is `partly_limited`.
 */
export type Condition = AccountState | "unreachable" | "key_refused" | "failing" | "partly_limited";

export interface AccountView extends AccountStatus {
  readonly condition: Condition;
  /** WebSockets have failed on its route where SSE worked, so its turns use SSE for now. */
  readonly socketsBlocked: boolean;
}

/** Whether the gateway can serve turns now, and if not, why. */
export interface Health {
  readonly canServe: boolean;
  readonly state: "ok" | "degraded" | "overloaded" | "no_account" | "draining" | "loading_keys";
  readonly summary: string;
  /** The gateway's clock, in Unix milliseconds. */
  readonly now: number;
}

export interface AccountList {
  readonly accounts: readonly AccountView[];
  readonly health: Health;
}

/** A turn that has ended, what is known so far of one that runs, or a request that was refused before it was a turn. */
export interface TurnView extends Omit<TurnSummary, "outcome" | "call" | "tokens" | "estimated"> {
  readonly outcome: TurnSummary["outcome"] | "running" | "refused";
  readonly call: TurnSummary["call"] | "unknown";
  readonly tokens: TurnSummary["tokens"] | undefined;
  readonly estimated: boolean;
  readonly delivery: Readonly<Delivery>;
  /** An attempt failed, and the client got its answer all the same. */
  readonly saved: boolean;
  /** It is running, and every account that could serve it is full or rate-limited just now. */
  readonly waiting?: boolean;
}

export type TurnFilter = "all" | "running" | "saved" | "failed" | "refused";

export interface TurnList {
  /** How many turns are running, listed or not. */
  readonly running: number;
  /** How many match, on this page or not. */
  readonly total: number;
  /** The search found nothing under the filter, so these are from all turns. */
  readonly filterIgnored?: true;
  /** Running turns, then ended ones, each newest first. */
  readonly turns: readonly TurnView[];
}

export interface Usage {
  readonly totals: readonly UsageTotal[];
  /** Where the costs come from, as a sentence. */
  readonly prices: string | undefined;
}

/** An admin key has no usage. A reply to a change has a `warning` if that is not yet on the disk, or on other replicas. */
export interface KeyView extends ListedKey {
  readonly usage?: ClientUsage;
  readonly warning?: string;
}

export type SeriesRange = "5m" | "1h" | "24h";

/** The turns that ended in one step of time. */
export interface SeriesPoint {
  /** The step's start, in Unix milliseconds. */
  readonly at: number;
  readonly turns: number;
  readonly failed: number;
  readonly saved: number;
  readonly inputTokens: number;
  readonly outputTokens: number;
  /** Percentiles are at most 5% too high, and absent when no turn had output. */
  readonly firstOutputP50Ms: number | undefined;
  readonly firstOutputP95Ms: number | undefined;
}

export interface Series {
  readonly stepMs: number;
  /** Oldest first, from the start of the range or of the process. */
  readonly points: readonly SeriesPoint[];
  /** All the points as one. */
  readonly total: SeriesPoint;
}
