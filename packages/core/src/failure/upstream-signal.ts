import { type HeaderMap, toHeaderMap } from "../responses/headers.js";
import type { TurnEvent } from "../turn/turn-event.js";
import type { FailureFacts } from "./turn-failure.js";

/** An upstream error in one form, whichever of its four shapes it came in. */
export interface UpstreamSignal extends Omit<FailureFacts, "blame" | "phase" | "reason"> {
  /** The API's error object. A web server's own page has none. */
  readonly error: Loose | undefined;
}

type Loose = Readonly<Record<string, unknown>>;

/** `x-codex-active-limit` has one of these values when the limit covers the whole account. */
const MAIN_LIMITS: readonly unknown[] = ["codex", "premium"];
/** The ChatGPT backend names a refused field only in its message. */
const NAMED_FIELD =
  /^(?:(?:unknown|unsupported) parameter|unrecognized request argument supplied): \W?([\w.[\]]*[\w\]])/i;

export function readErrorResponse(status: number, headers: HeaderMap, body: string): UpstreamSignal {
  let json: Loose = {};
  try {
    json = asObject(JSON.parse(body)) ?? {};
  } catch {
    // A proxy's HTML page: the status is all that it tells.
  }
  return toSignal(errorIn(json), status, headers);
}

export function readErrorEvent(event: TurnEvent): UpstreamSignal {
  const isFailedResponse = event.type === "response.failed";
  const json = isFailedResponse ? { error: event.response?.get("error") } : event.fields.toJSON();
  const { type: _type, sequence_number: _number, status, status_code, headers, ...rest }: Loose = json;
  const error = errorIn(rest);
  const headerMap = toHeaderMap({ ...asObject(error?.headers), ...asObject(headers) });
  // Local servers and proxies put the status in `code`.
  const given = [status, status_code, error?.code].map(asNumber).find((number = 0) => number >= 400 && number < 600);
  return { ...toSignal(error, given, headerMap), original: isFailedResponse ? event.bytes : undefined };
}

/** The error is in `error` or `detail`, as an object or as text, or else the body is the error. */
function errorIn({ error, detail, ...body }: Loose): Loose | undefined {
  const inner = error ?? detail;
  // FastAPI lists a request's faults.
  if (Array.isArray(inner)) return { message: JSON.stringify(inner), detail: inner };
  if (asObject(inner)) return inner as Loose;
  const message = body.message ?? inner;
  return message === undefined && body.code === undefined ? undefined : { ...body, message };
}

function toSignal(error: Loose | undefined, status: number | undefined, headers: HeaderMap): UpstreamSignal {
  const message = typeof error?.message === "string" ? error.message : "";
  const limit = asName(headers["x-codex-active-limit"]);
  return {
    error,
    status,
    headers,
    message,
    code: asName(error?.code),
    type: asName(error?.type),
    param: typeof error?.param === "string" ? error.param : NAMED_FIELD.exec(message)?.[1],
    retryAfterMs: readRetryAfterMs(headers, message),
    resetsAt: error && readResetsAt(error),
    limit: MAIN_LIMITS.includes(limit) ? undefined : limit,
  };
}

function readRetryAfterMs(headers: HeaderMap, message: string): number | undefined {
  const milliseconds = asNumber(headers["retry-after-ms"]);
  if (milliseconds !== undefined) return milliseconds;
  const seconds = asNumber(headers["retry-after"] ?? headers["x-rate-limit-reset-tokens"]);
  if (seconds !== undefined) return seconds * 1000;
  const date = Date.parse(headers["retry-after"] ?? "");
  if (!Number.isNaN(date)) return Math.max(0, date - Date.now());
  const phrase = /(?:try again in|retry after) (\d[\d.hms]* ?\w*)/i.exec(message)?.[1];
  return phrase === undefined ? undefined : parseDurationMs(phrase);
}

const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, milli: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Reads a duration as upstreams write them: `6m0s`, `250ms`, `12 seconds`. */
export function parseDurationMs(text: string): number | undefined {
  const parts = [...text.slice(0, 64).matchAll(/(\d+(?:\.\d+)?) ?(ms|milli|s|m|h)/g)];
  if (parts.length === 0) return undefined;
  return parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * (UNIT_MS[unit as string] as number), 0);
}

function readResetsAt(error: Loose): number | undefined {
  const atSeconds = asNumber(error.resets_at);
  if (atSeconds !== undefined) return atSeconds * 1000;
  const inSeconds = asNumber(error.resets_in_seconds);
  return inSeconds === undefined ? undefined : Date.now() + inSeconds * 1000;
}

function asObject(value: unknown): Loose | undefined {
  return typeof value === "object" && value !== null ? (value as Loose) : undefined;
}

function asNumber(value: unknown): number | undefined {
  const number = typeof value === "string" && value !== "" ? Number(value) : value;
  return typeof number === "number" && Number.isFinite(number) && number >= 0 ? number : undefined;
}

/** Codes reach logs and the dashboard, so only what looks like one is kept. */
export function asName(value: unknown): string | undefined {
  return typeof value === "string" && /^[\w.-]{1,64}$/.test(value) ? value : undefined;
}
