import { allowedToClient, HEADERS, type HeaderMap, isCodexClient, type Turn, type TurnEvent } from "@turnpike/core";

const CODEX_ONLY = /^(codex\.|response\.metadata$|responsesapi\.websocket_timing$)/;
/** Never sent to a client: the gateway's internal events, and quota events, which describe one account and not the pool. */
const NEVER_FORWARDED = /^(turnpike\.|codex\.rate_limits$)/;

export interface EventSink {
  /** Returns whether the client is sent anything for it: a dialect may hold an event back, or have no use for it. */
  event(event: TurnEvent): boolean;
  /** Takes the upstream's response headers, already filtered. */
  headers(headers: HeaderMap): void;
  /** Whether headers would still reach the client as those of an HTTP reply. */
  readonly takesHeaders: boolean;
}

/** Passes on as much of an event that does not end the turn as this client may see. Returns whether an event was sent. */
export function forward(event: TurnEvent, turn: Turn, sink: EventSink): boolean {
  const isOrdinary = event.kind !== "out-of-band" && isAboutResponse(event.type);
  const visible = isOrdinary ? event : screen(event, turn, sink);
  return visible !== undefined && sink.event(visible);
}

let lastOrdinaryType = "response.output_text.delta";

/** Remembers the last type that matched, for speed: most events repeat it, and `===` is cheaper than `startsWith`. */
function isAboutResponse(type: string): boolean {
  if (type !== lastOrdinaryType && !type.startsWith("response.")) return false;
  lastOrdinaryType = type;
  return true;
}

function screen(event: TurnEvent, turn: Turn, sink: EventSink): TurnEvent | undefined {
  const { type } = event;
  if (type === HEADERS) sink.headers(allowedToClient(event.headers ?? {}));
  if (NEVER_FORWARDED.test(type)) return undefined;
  if (!CODEX_ONLY.test(type)) return event;
  const given = event.get<Record<string, unknown> | null>("headers");
  const headers = given ? allowedToClient(given) : undefined;
  if (headers && type === "response.metadata" && sink.takesHeaders) {
    sink.headers(headers);
    if (!event.fields.has("metadata")) return undefined;
  }
  return isCodexClient(turn.headers) ? event.with({ headers }) : undefined;
}
