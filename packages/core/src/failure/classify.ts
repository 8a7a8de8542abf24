import type { HeaderMap } from "../responses/headers.js";
import type { TurnEvent } from "../turn/turn-event.js";
import { type Blame, type Phase, type Reason, TurnFailure } from "./turn-failure.js";
import { readErrorEvent, readErrorResponse, type UpstreamSignal } from "./upstream-signal.js";

interface Rule {
  readonly reason: Reason;
  readonly blame: Blame;
  /** Matched against `error.code` and `error.type`. */
  readonly codes?: readonly string[];
  /** Matched against the message of a 400, a 404 or an error without a status. */
  readonly says?: RegExp;
  readonly statuses?: readonly number[];
}

/** The one table for both transports. Codes are tried first, then messages, then statuses. */
const TABLE: readonly Rule[] = [
  {
    reason: "lost_parent",
    blame: "client",
    codes: ["previous_response_not_found"],
    says: /invalid.{0,20}previous_response_id|previous_response_id.{0,40}invalid|previous response.{0,160}not found|no tool call found/i,
  },
  {
    reason: "rejected_reasoning",
    blame: "client",
    codes: ["invalid_encrypted_content"],
    says: /encrypted content.{0,200}could not be (verified|decrypted)|item with id 'rs_\w+' not found/i,
  },
  { reason: "socket_aged", blame: "socket", codes: ["websocket_connection_limit_reached"] },
  {
    reason: "model_unsupported",
    blame: "account",
    codes: ["model_not_found", "DeploymentNotFound"],
    says: /model is (not supported|unsupported).{0,60}ChatGPT account/i,
  },
  { reason: "deactivated", blame: "account", codes: ["account_deactivated", "account_suspended"] },
  { reason: "spent", blame: "account", codes: ["usage_limit_reached"] },
  {
    reason: "no_credit",
    blame: "account",
    codes: [
      "usage_not_included",
      "insufficient_quota",
      "credit_balance_exhausted",
      "organization_spend_limit_exceeded",
      "project_spend_limit_exceeded",
    ],
    statuses: [402],
  },
  {
    reason: "rate_limited",
    blame: "account",
    codes: ["rate_limit_exceeded", "slow_down", "too_many_requests"],
    // Only at the start: further on, a message may be quoting the client.
    says: /^rate limit (is exceeded|exceeded|reached)/i,
    statuses: [429],
  },
  { reason: "unauthorized", blame: "account", codes: ["invalid_api_key", "token_expired"], statuses: [401] },
  { reason: "forbidden", blame: "account", statuses: [403] },
  { reason: "overloaded", blame: "upstream", codes: ["server_is_overloaded"] },
  { reason: "unreachable", blame: "route", statuses: [407] },
  {
    reason: "refused",
    blame: "client",
    codes: [
      "context_length_exceeded",
      "invalid_prompt",
      "cyber_policy",
      "bio_policy",
      "misalignment_policy_violation",
      "content_filter",
      "websocket_stream_limit_reached",
    ],
    statuses: [400, 413, 415, 422],
  },
];

const REFUSED: Rule = { reason: "refused", blame: "client" };
const SERVER_ERROR: Rule = { reason: "server_error", blame: "upstream" };
const BLOCKED: Rule = { reason: "upgrade_blocked", blame: "route" };
/** Codes of a failed response that are about its input, such as `invalid_image_url` or `image_too_large`. */
const BAD_INPUT = /^(invalid_|unsupported_|image_|empty_image|failed_to_download_image)/;

function findRule({ code, type, status, message }: UpstreamSignal): Rule {
  const isVague = status === undefined || status === 400 || status === 404;
  const rule =
    TABLE.find(({ codes }) => codes?.includes(code ?? "") || codes?.includes(type ?? "")) ??
    TABLE.find(({ says }) => isVague && says?.test(message)) ??
    TABLE.find(({ statuses }) => statuses?.includes(status ?? 0));
  if (rule) return rule;
  // A bare 404 is a wrong base URL. One that the API wrote is about something the request names.
  return isVague && (type === "invalid_request_error" || BAD_INPUT.test(code ?? "")) ? REFUSED : SERVER_ERROR;
}

function toFailure(signal: UpstreamSignal, { blame, reason }: Rule, phase: Phase): TurnFailure {
  // Only the client's own errors are quoted: others can name the account's key or organisation.
  const named = [signal.status && `status ${signal.status}`, signal.code ?? signal.type].filter(Boolean).join(", ");
  const summary = `The upstream ${phase === "handshake" ? "refused the upgrade" : "failed"} (${named || "no code"}).`;
  return new TurnFailure({
    ...signal,
    blame,
    reason,
    phase,
    message: (blame === "client" && signal.message) || summary,
  });
}

/** Classifies an HTTP reply that is not a success. */
export function classifyResponse(status: number, headers: HeaderMap, body: string): TurnFailure {
  const signal = readErrorResponse(status, headers, body);
  return toFailure(signal, findRule(signal), "response");
}

/** Classifies a refused upgrade. Unless the refusal is about the account or the proxy, the upgrade is blocked. */
export function classifyHandshake(status: number, headers: HeaderMap, body: string): TurnFailure {
  const signal = readErrorResponse(status, headers, body);
  const rule = findRule(signal);
  const stands = rule.blame === "route" || (rule.blame === "account" && rule.reason !== "forbidden");
  return toFailure(signal, stands ? rule : BLOCKED, "handshake");
}

/** Classifies an `error` or `response.failed` event. */
export function classifyEvent(event: TurnEvent): TurnFailure {
  const signal = readErrorEvent(event);
  return toFailure(signal, findRule(signal), "response");
}

/**
 * Classifies a connection's own error. Before there is a connection the route is at fault;
 * during the upgrade it is blocked; later the socket has broken.
 */
export function classifyNetworkError(error: unknown, phase: Phase): TurnFailure {
  const { code, name } = error as { code?: unknown; name?: string };
  const cause = typeof code === "string" ? code : (name ?? "error");
  if (phase === "connect") {
    const message = `The upstream could not be reached (${cause}).`;
    return new TurnFailure({ blame: "route", reason: "unreachable", phase, message, cause: error });
  }
  const rule = phase === "handshake" ? BLOCKED : ({ blame: "socket", reason: "broken" } as const);
  const message = `The upstream connection broke during the ${phase} (${cause}).`;
  return new TurnFailure({ ...rule, phase, message, cause: error });
}
