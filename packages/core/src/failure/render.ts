import type { HeaderMap } from "../responses/headers.js";
import { TurnEvent } from "../turn/turn-event.js";
import type { Reason, TurnFailure } from "./turn-failure.js";

/** One failure in each form that a client may need. */
export interface RenderedFailure {
  /** With `headers` and `body`: for an HTTP reply, or a refused upgrade, that has not begun. */
  readonly status: number;
  readonly headers: HeaderMap;
  readonly body: { readonly error: ClientError };
  /** The terminal event for a WebSocket client. It always has a status: Codex ignores an error frame without one. */
  frame(): TurnEvent;
  /** The terminal event for an SSE stream that has begun. Codex ignores an `error` event there. */
  streamEnd(responseId: string): TurnEvent;
}

export interface ClientError {
  readonly type: string;
  readonly code: string | null;
  readonly message: string;
  readonly param: string | null;
  readonly resets_at?: number;
}

type Answer = readonly [status: number, code: string];

/** Where the gateway answers for the pool. Any other reason is a 502. */
const ANSWERS: Partial<Record<Reason, Answer>> = {
  spent: [429, "usage_limit_reached"],
  no_credit: [429, "usage_limit_reached"],
  rate_limited: [429, "rate_limit_exceeded"],
  busy: [429, "rate_limit_exceeded"],
  model_unsupported: [400, "model_not_found"],
  unauthorized: [502, "upstream_unauthorized"],
  forbidden: [502, "upstream_forbidden"],
  deactivated: [502, "upstream_forbidden"],
  overloaded: [503, "server_is_overloaded"],
  unreachable: [503, "upstream_unreachable"],
  unavailable: [503, "no_account_available"],
  suspended: [503, "gateway_suspended"],
  timeout: [504, "upstream_timeout"],
  deadline: [504, "turn_deadline_exceeded"],
  internal: [500, "gateway_error"],
};
const UPSTREAM_FAILED: Answer = [502, "upstream_error"];
/** Codex, and the SDK over HTTP, send a new request on this, where they give up on a spent or limited account. */
const TRY_AGAIN: Answer = [502, "server_error"];

/** The SDK obeys this over its own rules. */
const NO_RETRY: HeaderMap = { "x-should-retry": "false" };

/** Renders a failure so that each client does the right thing: retry, wait, or stop with the cause. */
export function renderFailure(failure: TurnFailure): RenderedFailure {
  const [status, code] = answerTo(failure);
  const resetsAt = status === 429 && failure.resetsAt ? { resets_at: Math.ceil(failure.resetsAt / 1000) } : {};
  const error: ClientError = {
    type: typeOf(failure, status, code),
    code,
    message: failure.message,
    param: failure.param ?? null,
    ...resetsAt,
  };
  const headers = headersFor(failure, status, code);
  const original = failure.blame === "client" && failure.original ? TurnEvent.fromBytes(failure.original) : undefined;
  return {
    status,
    headers,
    body: { error },
    frame: () => (original ?? TurnEvent.of({ type: "error", status, error, headers })).withFailure(failure),
    streamEnd: (id) => {
      // Codex gives up on an overload without `retry-after`, which a stream has no place for.
      const retryable = code === "server_is_overloaded" ? { ...error, code: TRY_AGAIN[1] } : error;
      const response = { id, object: "response", status: "failed", output: [], error: retryable };
      return (original ?? TurnEvent.of({ type: "response.failed", response })).withFailure(failure);
    },
  };
}

function answerTo({ blame, phase, reason, status, code }: TurnFailure): readonly [number, string | null] {
  if (blame === "client") return [status ?? 400, code ?? null];
  const answer = ANSWERS[reason] ?? UPSTREAM_FAILED;
  return phase === "output" && blame !== "gateway" ? TRY_AGAIN : answer;
}

function typeOf(failure: TurnFailure, status: number, code: string | null): string {
  if (failure.blame === "client" && failure.type) return failure.type;
  // Codex looks for this one in the type.
  if (code === "usage_limit_reached") return code;
  if (status === 429) return "rate_limit_error";
  return status < 500 ? "invalid_request_error" : "server_error";
}

function headersFor(failure: TurnFailure, status: number, code: string | null): HeaderMap {
  if (failure.mayBeRunning) return NO_RETRY;
  // Codex gives up on a 429 or an overloaded 503 that does not say when to come back.
  if (status !== 429 && status !== 503) return {};
  const waitMs = failure.resetsAt ? failure.resetsAt - Date.now() : (failure.retryAfterMs ?? 0);
  const retryAfter = { "retry-after": String(Math.max(1, Math.ceil(waitMs / 1000))) };
  return code === "usage_limit_reached" ? { ...retryAfter, ...NO_RETRY } : retryAfter;
}
