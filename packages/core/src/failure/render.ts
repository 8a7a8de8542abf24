import { type HeaderMap, isCodexClient } from "../responses/headers.js";
import { TurnEvent } from "../turn/turn-event.js";
import { isRefusal, type Reason, type TurnFailure } from "./turn-failure.js";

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
  /** An upstream may add fields to an error that is the client's own. */
  readonly [field: string]: unknown;
}

type Answer = readonly [status: number, code: string];

/** Where the gateway answers for the pool. Any other reason is a 502. */
const ANSWERS: Partial<Record<Reason, Answer>> = {
  spent: [429, "usage_limit_reached"],
  no_credit: [429, "usage_limit_reached"],
  rate_limited: [429, "rate_limit_exceeded"],
  busy: [429, "rate_limit_exceeded"],
  model_unsupported: [400, "model_not_found"],
  no_endpoint: [400, "model_not_found"],
  // Codex would retry a 413 or a 429.
  exceeds_limit: [400, "request_too_large"],
  missing_scope: [502, "upstream_forbidden"],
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

/** Renders a failure so that the client with these headers does the right thing: retry, wait, or stop with the cause. */
export function renderFailure(failure: TurnFailure, clientHeaders: HeaderMap = {}): RenderedFailure {
  const [given, code] = answerTo(failure);
  // Codex retries a 403 a dozen times, and stops at once on a 400. An upstream's 403 that has no code may pass.
  const mayPass = failure.reason === "unsupported_feature" && code === null;
  const status = given === 403 && !mayPass && isCodexClient(clientHeaders) ? 400 : given;
  const resetsAt = status === 429 && failure.resetsAt ? { resets_at: Math.ceil(failure.resetsAt / 1000) } : {};
  const error: ClientError = {
    ...failure.details,
    type: typeOf(failure, status, code),
    code,
    message: failure.message,
    param: failure.param ?? null,
    ...resetsAt,
  };
  const headers = headersFor(failure, status, code);
  const original = upstreamEnding(failure);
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

/** The upstream's own `response.failed`, where it is about the request, with nothing in it that names the account. */
function upstreamEnding({ blame, original, details }: TurnFailure): TurnEvent | undefined {
  if (blame !== "client" || !original) return undefined;
  const event = TurnEvent.fromBytes(original);
  return details && event.response ? event.withResponse(event.response.with({ error: details })) : event;
}

function answerTo(failure: TurnFailure): readonly [number, string | null] {
  const { blame, phase, reason, status, code } = failure;
  if (isRefusal(failure)) return [status ?? 400, code ?? null];
  if (phase === "output" && blame !== "gateway") return TRY_AGAIN;
  // A client of the flex tier looks for the upstream's own 429, and then asks for another tier.
  if (reason === "no_capacity") return [status === undefined || status < 500 ? 429 : 503, code ?? "no_capacity"];
  // Such as a 413, after which the client has to send less.
  if (reason === "route_refused" && status !== undefined && status !== 403) return [status, "upstream_refused"];
  return (reason === "route_refused" ? ANSWERS.forbidden : ANSWERS[reason]) ?? UPSTREAM_FAILED;
}

function typeOf(failure: TurnFailure, status: number, code: string | null): string {
  if (isRefusal(failure) && failure.type) return failure.type;
  // Codex looks for this one in the type.
  if (code === "usage_limit_reached") return code;
  if (status === 429) return "rate_limit_error";
  return status < 500 ? "invalid_request_error" : "server_error";
}

function headersFor(failure: TurnFailure, status: number, code: string | null): HeaderMap {
  if (failure.mayBeRunning || failure.reason === "missing_scope") return NO_RETRY;
  // Codex gives up on a 429 or an overloaded 503 that does not say when to come back.
  if (status !== 429 && status !== 503) return {};
  const waitMs = failure.resetsAt ? failure.resetsAt - Date.now() : (failure.retryAfterMs ?? 0);
  const retryAfter = { "retry-after": String(Math.max(1, Math.ceil(waitMs / 1000))) };
  if (code !== "usage_limit_reached") return retryAfter;
  // For a usage limit Codex shows this header, and not the message, so a budget would pass for the user's own plan.
  const whose = isRefusal(failure) && { "x-codex-promo-message": failure.message.replace(/[^ -~]|\.$/g, "") };
  return { ...retryAfter, ...NO_RETRY, ...whose };
}
