import type { Blame, Phase, Reason, TurnFailure } from "../failure/turn-failure.js";
import { asName } from "../failure/upstream-signal.js";
import type { Call } from "./call.js";
import type { Turn } from "./turn.js";
import type { Attempt } from "./turn-record.js";

export interface Tokens {
  readonly input: number;
  /** Part of `input`. */
  readonly cached: number;
  readonly output: number;
  /** Part of `output`. */
  readonly reasoning: number;
  readonly total: number;
}

export interface FailureSummary {
  readonly blame: Blame;
  readonly phase: Phase;
  readonly reason: Reason;
  readonly status: number | undefined;
  readonly code: string | undefined;
  /** Such as `tool_call_refused`. Left out unless it looks like a name. */
  readonly type: string | undefined;
  /** Left out of the client's own failures, whose text can quote the request. */
  readonly message: string | undefined;
}

export type AttemptSummary = Readonly<Omit<Attempt, "failure" | "credentials">> & {
  readonly failure: FailureSummary | undefined;
};

/** All that is kept of a turn. It holds no content and no secret, so it may be logged, stored and shown. */
export interface TurnSummary {
  readonly id: string;
  readonly call: Call["kind"];
  readonly via: Turn["via"];
  readonly connectionId: Turn["connectionId"];
  readonly clientId: string;
  readonly team: string | undefined;
  /** The account that was chosen last. */
  readonly accountId: string | undefined;
  /** As it went to account selection, cut to 128 characters. */
  readonly model: string;
  /** Unix milliseconds. */
  readonly startedAt: number;
  readonly firstOutputMs: number | undefined;
  readonly waitedMs: number;
  readonly durationMs: number;
  readonly outcome: "completed" | "incomplete" | "failed" | "cancelled";
  readonly failure: FailureSummary | undefined;
  readonly attempts: readonly AttemptSummary[];
  readonly tokens: Tokens;
  /** The upstream reported no usage, so `tokens` is worked out from sizes. */
  readonly estimated: boolean;
  /** By the operator's prices. `undefined` when the model has none: it is unpriced, not free. */
  readonly cost: number | undefined;
}

/** Is told of every turn. It runs on the hot path, so it only notes things down. */
export interface TurnObserver {
  started?(turn: Turn): void;
  /** Called exactly once for each turn, however it ends. */
  ended(summary: TurnSummary, turn: Turn): void;
}

export function summarizeFailure({ blame, phase, reason, status, code, type, message }: TurnFailure): FailureSummary {
  return { blame, phase, reason, status, code, type: asName(type), message: blame === "client" ? undefined : message };
}

export function summarizeAttempt({ failure, credentials: _private, ...facts }: Attempt): AttemptSummary {
  return { failure: failure && summarizeFailure(failure), ...facts };
}
