import type { HeaderMap } from "../responses/headers.js";
import { type Call, CREATE } from "../turn/call.js";
import type { TurnEvent } from "../turn/turn-event.js";
import { FAILURE_TABLE, type Verdict } from "./failure-table.js";
import { redactError, redactText } from "./redact.js";
import { type Phase, type Reason, TurnFailure } from "./turn-failure.js";
import { readErrorEvent, readErrorResponse, type UpstreamSignal } from "./upstream-signal.js";

const REFUSED: Verdict = { reason: "refused", blame: "client" };
const UNSUPPORTED_FEATURE: Verdict = { reason: "unsupported_feature", blame: "client" };
const SERVER_ERROR: Verdict = { reason: "server_error", blame: "upstream" };
const NO_ENDPOINT: Verdict = { reason: "no_endpoint", blame: "account" };
const ROUTE_REFUSED: Verdict = { reason: "route_refused", blame: "route" };
const UPGRADE_BLOCKED: Verdict = { reason: "upgrade_blocked", blame: "route" };

/** A message may go on to quote the whole request. */
const MAX_READ_LENGTH = 2000;
const NO_SUCH_PATH: ReadonlySet<number> = new Set([404, 405, 501]);
/** LiteLLM writes a missing `param` as Python prints it. */
const NO_OTHER_FIELD = /^(model|None|)$/;
/** Codes of a failed response that are about its input, such as `invalid_image_url` or `image_too_large`. */
const BAD_INPUT =
  /^(invalid_|unsupported_|image_|empty_image|failed_to_download_image)|_(policy|violation|too_long|above_max_length)$/;
/** What a proxy such as LiteLLM puts before its upstream's words: exception names, a status, the opening of a quoted error. */
const PROXY_PREFIX =
  /^(?:[\w.]{1,64}(?:Error|Exception)(?:: | - | )|(?:Error code: )?\d{3}(?::| -) ){0,8}(?:\{[^}]{0,200}?message["']: ?["']|\{["']error["']: ?["'])?/;
/** The client has to change its request or its timing to get past these, so it needs the upstream's words. */
const QUOTED: ReadonlySet<Reason> = new Set(["exceeds_limit", "no_capacity"]);

function judge(signal: UpstreamSignal, call: Call): Verdict {
  const verdict = byMeaning(signal) ?? byStatus(signal);
  // An error about another field says nothing about the model that the turn asked for. A tool can name one of its own.
  if (verdict.reason === "model_unsupported" && !NO_OTHER_FIELD.test(signal.param ?? ""))
    return signal.param?.startsWith("tools") ? REFUSED : UNSUPPORTED_FEATURE;
  if (verdict.reason !== "no_endpoint") return verdict;
  // Every upstream takes creates, so without that endpoint the base URL is wrong and the account is of no use.
  if (call.kind === "create") return SERVER_ERROR;
  // No other account has that response, so the client gets the upstream's own status.
  return call.responseId === undefined ? verdict : REFUSED;
}

function byMeaning({ code = "", type = "", message }: UpstreamSignal): Verdict | undefined {
  const words = message.slice(0, MAX_READ_LENGTH).replace(PROXY_PREFIX, "");
  return FAILURE_TABLE.find(
    ({ codes, says }) => codes?.includes(code) || codes?.includes(type) || says?.some((wording) => wording.test(words)),
  );
}

function byStatus({ status, type, code = "", error }: UpstreamSignal): Verdict {
  if (status === undefined) return type === "invalid_request_error" || BAD_INPUT.test(code) ? REFUSED : SERVER_ERROR;
  // A reply without an API's error comes from the web server in front, which knows nothing about the account.
  if (!error && status === 403) return ROUTE_REFUSED;
  // An API gateway words its size limit as JSON, but gives it no type or code.
  if (status === 413 && !type && !code) return ROUTE_REFUSED;
  const known = FAILURE_TABLE.find(({ statuses }) => statuses?.includes(status));
  if (known) return known;
  if (NO_SUCH_PATH.has(status) && (!error || status !== 404)) return NO_ENDPOINT;
  if (status < 400 || status >= 500) return SERVER_ERROR;
  return error ? REFUSED : ROUTE_REFUSED;
}

function toFailure({ error, ...signal }: UpstreamSignal, { blame, reason }: Verdict, phase: Phase): TurnFailure {
  const named = [signal.status && `status ${signal.status}`, signal.code ?? signal.type].filter(Boolean).join(", ");
  const summary = `${summarize(reason, phase)} (${named || "no code"}).`;
  // Other errors are not quoted, since they are about the account and may name it in ways that cannot be foreseen.
  const isQuoted = blame === "client" || QUOTED.has(reason);
  const message = (isQuoted && redactText(signal.message)) || summary;
  const details = blame === "client" && error ? redactError(error) : undefined;
  // Clients would retry a bad request that kept its 5xx, and take one that kept its 200 for an answer.
  const status =
    blame === "client" && signal.status && (signal.status < 400 || signal.status >= 500) ? 400 : signal.status;
  return new TurnFailure({ ...signal, status, blame, reason, phase, message, details });
}

function summarize(reason: Reason, phase: Phase): string {
  if (phase === "handshake") return "The upstream refused the upgrade";
  if (reason === "no_endpoint") return "The upstream has no endpoint for this call";
  if (reason === "missing_scope") return "The account's key lacks the scope for this call";
  return reason === "route_refused" ? "The web server in front of the upstream refused" : "The upstream failed";
}

/** Classifies an HTTP reply that is not a success. Give the `call` unless it is a create. */
export function classifyResponse(status: number, headers: HeaderMap, body: string, call: Call = CREATE): TurnFailure {
  const signal = readErrorResponse(status, headers, body);
  return toFailure(signal, judge(signal, call), "response");
}

/** Classifies a refused upgrade. Unless the refusal is about the account or the proxy, the upgrade is blocked. */
export function classifyHandshake(status: number, headers: HeaderMap, body: string): TurnFailure {
  const signal = readErrorResponse(status, headers, body);
  const verdict = judge(signal, CREATE);
  const { blame, reason } = verdict;
  const holdsForHttpToo =
    reason === "unreachable" || (blame === "account" && reason !== "forbidden" && reason !== "missing_scope");
  return toFailure(signal, holdsForHttpToo ? verdict : UPGRADE_BLOCKED, "handshake");
}

/** Classifies an `error` or `response.failed` event. */
export function classifyEvent(event: TurnEvent): TurnFailure {
  const signal = readErrorEvent(event);
  return toFailure(signal, judge(signal, CREATE), "response");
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
  const rule = phase === "handshake" ? UPGRADE_BLOCKED : ({ blame: "socket", reason: "broken" } as const);
  const message = `The upstream connection broke during the ${phase} (${cause}).`;
  return new TurnFailure({ ...rule, phase, message, cause: error });
}
