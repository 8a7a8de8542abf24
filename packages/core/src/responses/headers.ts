/** Header names are lower case. */
export type HeaderMap = Readonly<Record<string, string>>;

type LooseHeaders = Readonly<Record<string, unknown>>;

export const TURN_STATE = "x-codex-turn-state";
export const LITE = "x-openai-internal-codex-responses-lite";

/** The client's own identity and options. Credentials, cookies and forwarding headers are not among them. */
const FROM_CLIENT: ReadonlySet<string> = new Set([
  "openai-beta",
  "originator",
  "session-id",
  "thread-id",
  "traceparent",
  "user-agent",
  "version",
  "x-client-request-id",
  "x-codex-beta-features",
  "x-codex-exclude",
  "x-codex-exclude-stream-fields",
  "x-codex-guardian",
  "x-codex-parent-thread-id",
  "x-codex-routing-hint",
  "x-codex-turn-metadata",
  "x-codex-window-id",
  "x-openai-internal-codex-residency",
  "x-openai-memgen-request",
  "x-openai-subagent",
  "x-responsesapi-include-timing-metrics",
  LITE,
  TURN_STATE,
]);

/** Facts about the answer. An account's cookies, organisation and quota are not among them. */
const TO_CLIENT: ReadonlySet<string> = new Set([
  "openai-model",
  "x-codex-safety-buffering-enabled",
  "x-codex-safety-buffering-faster-model",
  "x-models-etag",
  "x-reasoning-included",
  TURN_STATE,
]);

/** Takes headers from Node, undici or an event's JSON. */
export function toHeaderMap(headers: LooseHeaders): HeaderMap {
  return pick(headers, undefined);
}

/** The headers of a client's request that a turn may carry. */
export function allowedFromClient(headers: LooseHeaders): HeaderMap {
  // Older versions of Codex, and the clients that copy them, write the name with an underscore.
  return pick(headers.session_id ? { "session-id": headers.session_id, ...headers } : headers, FROM_CLIENT);
}

/** The headers of an upstream's reply that a client may see. */
export function allowedToClient(headers: LooseHeaders): HeaderMap {
  return pick(headers, TO_CLIENT);
}

/** Whether text from a JSON body can be a header's value. */
export function isHeaderValue(value: unknown): value is string {
  return typeof value === "string" && /^[\t\x20-\x7e\x80-\xff]*$/.test(value);
}

/** Whether the client understands Codex's own events, on which the SDK's stream helper throws. */
export function isCodexClient(headers: HeaderMap): boolean {
  return /^codex/i.test(headers.originator ?? "") || /^codex/i.test(headers["user-agent"] ?? "");
}

function pick(headers: LooseHeaders, allowed: ReadonlySet<string> | undefined): HeaderMap {
  const picked: Record<string, string> = {};
  for (const key of Object.keys(headers)) {
    const name = key.toLowerCase();
    const value = headers[key];
    if (value === undefined || value === null || allowed?.has(name) === false) continue;
    const text = String(value);
    if (!allowed || isHeaderValue(text)) picked[name] = text;
  }
  return picked;
}
