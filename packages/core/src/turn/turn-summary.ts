import type { Blame, Phase, Reason, TurnFailure } from "../failure/turn-failure.js";
import { asName } from "../failure/upstream-signal.js";
import type { Call } from "./call.js";
import type { ClientReply } from "./delivery.js";
import type { Turn } from "./turn.js";
import type { Attempt } from "./turn-record.js";

const MAX_MODEL_LENGTH = 128;

export interface Tokens {
  readonly input: number;
  /** Part of `input`. */
  readonly cached: number;
  /** Part of `input`: what was written to the cache, if anything was. */
  readonly cacheWrite?: number;
  readonly output: number;
  /** Part of `output`. */
  readonly reasoning: number;
  readonly total: number;
}

/** What a turn cost. */
export interface Charge {
  /** `undefined` when the model has no price: it is unpriced, not free. */
  readonly cost: number | undefined;
  /** `cost` is by list prices, in US dollars, and not by the config's own. */
  readonly listPriced?: true;
  /** Parts that have no price of their own, so `cost` may be off: `service_tier`, `cache_write` or a hosted tool. */
  readonly unpriced?: readonly string[];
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

export type AttemptSummary = Readonly<Omit<Attempt, "failure" | "credentials" | "billing" | "ending" | "hedged">> & {
  /** As it went to account selection. A call that runs no model has none. */
  readonly model?: string | undefined;
  /** It ran beside an attempt that had started first. */
  readonly hedged?: boolean;
  readonly failure: FailureSummary | undefined;
};

/** All that is kept of a turn. It holds no content and no secret, so it may be logged, stored and shown. */
export interface TurnSummary extends Charge {
  readonly id: string;
  readonly call: Call["kind"];
  readonly via: Turn["via"];
  readonly dialect?: Turn["dialect"];
  readonly connectionId: Turn["connectionId"];
  readonly clientId: string;
  readonly team: string | undefined;
  /** The turn that `forkTurn` made this one from. */
  readonly forkOf?: string | undefined;
  /** The account that answered, or else the one that was tried last. */
  readonly accountId: string | undefined;
  /** As it went to account selection, cut to 128 characters. */
  readonly model: string;
  /** The name that the client asked for. It differs from `model` after an alias or a fallback. */
  readonly askedModel?: string | undefined;
  /** Unix milliseconds. */
  readonly startedAt: number;
  readonly firstOutputMs: number | undefined;
  readonly waitedMs: number;
  readonly durationMs: number;
  readonly outcome: "completed" | "incomplete" | "failed" | "cancelled";
  /** Why an incomplete response stopped, such as `max_output_tokens`. */
  readonly incompleteReason?: string | undefined;
  readonly failure: FailureSummary | undefined;
  readonly attempts: readonly AttemptSummary[];
  readonly tokens: Tokens;
  /** The upstream reported no usage, so `tokens` is worked out from sizes. */
  readonly estimated: boolean;
}

/** A request, upgrade or frame that the gateway refused before the pipeline saw it. */
export interface RefusalSummary {
  /** The request id that the caller was told. For a frame, that is its socket's. */
  readonly id: string;
  /** Unix milliseconds. */
  readonly at: number;
  readonly via: Turn["via"];
  /** Not set until the caller has shown a valid key. */
  readonly clientId: string | undefined;
  readonly failure: FailureSummary;
  /** None if its socket was only closed. */
  readonly reply?: ClientReply | undefined;
}

/** Is told of every turn. It runs on the hot path, so it only notes things down. */
export interface TurnObserver {
  started?(turn: Turn): void;
  /** Called exactly once for each turn, however it ends. */
  ended(summary: TurnSummary, turn: Turn): void;
  /** Called in place of the other two for what never became a running turn. A flood of requests can call it often. */
  refused?(refusal: RefusalSummary): void;
}

export function summarizeFailure({ blame, phase, reason, status, code, type, message }: TurnFailure): FailureSummary {
  return { blame, phase, reason, status, code, type: asName(type), message: blame === "client" ? undefined : message };
}

export function summarizeAttempt(attempt: Attempt): AttemptSummary {
  const { failure, billing, credentials: _secret, ending: _content, ...facts } = attempt;
  return { failure: failure && summarizeFailure(failure), model: billing && summarizeModel(billing.model), ...facts };
}

export function summarizeModel(model: string): string {
  // A slice alone would keep all of a huge name in memory, for as long as any observer keeps the summary.
  return model.length > MAX_MODEL_LENGTH ? structuredClone(model.slice(0, MAX_MODEL_LENGTH)) : model;
}

/** Whether a turn used anything that has no price. */
export function isUnpriced({ cost, unpriced, tokens }: TurnSummary): boolean {
  return tokens.total > 0 && (cost === undefined || unpriced !== undefined);
}
