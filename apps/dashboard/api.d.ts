// What the dashboard reads from the admin API. `@turnpike/ops` is compiled against these types too.
import type { TurnSummary } from "@turnpike/core";

/** A turn that has ended, or what is known so far of one that runs. */
export interface TurnView extends Omit<TurnSummary, "outcome" | "tokens" | "estimated"> {
  readonly outcome: TurnSummary["outcome"] | "running";
  readonly tokens: TurnSummary["tokens"] | undefined;
  readonly estimated: boolean;
  /** An attempt failed, and the client got its answer all the same. */
  readonly saved: boolean;
  /** It is running, and every account that could serve it is full or rate-limited just now. */
  readonly waiting?: boolean;
}

export type TurnFilter = "all" | "running" | "saved" | "failed";

export interface TurnList {
  /** How many turns are running, listed or not. */
  readonly running: number;
  /** Running turns, then ended ones, each newest first. */
  readonly turns: readonly TurnView[];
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
