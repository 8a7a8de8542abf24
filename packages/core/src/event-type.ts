import { JsonObject, scanFields } from "./json/json-object.js";

/**
 * - `preamble`: says that a response exists. It may be held back and replaced.
 * - `output`: anything a client may act on. Types that are not known count as output.
 * - `terminal`: ends the turn.
 * - `out-of-band`: about the connection or the account, not the answer.
 */
export type EventKind = "preamble" | "output" | "terminal" | "out-of-band";

export interface EventType {
  readonly type: string;
  readonly kind: EventKind;
}

const KINDS: readonly (readonly [EventKind, RegExp])[] = [
  ["preamble", /^response\.(created|queued|in_progress)$/],
  ["terminal", /^(error|response\.(completed|incomplete|failed|error))$/],
  ["out-of-band", /^(keepalive|(codex\.)?response\.metadata|codex\.rate_limits|responsesapi\.websocket_timing)$/],
  ["out-of-band", /^response\.(steer\.(accepted|pending|failed)|inject\.(created|failed))$/],
  ["out-of-band", /^content_part_buffer\.(created|appended|deleted)$/],
];

const TYPE_FIRST = Buffer.from('{"type":"');
const MAX_REMEMBERED_TYPES = 512;
/** Types met so far, by a hash of their bytes, so that reading one allocates nothing. */
const remembered = new Map<number, EventType & { readonly bytes: Uint8Array }>();

export function kindOf(type: string): EventKind {
  return KINDS.find(([, pattern]) => pattern.test(type))?.[0] ?? "output";
}

/** Reads an event's type, and as little else as it can. @throws SyntaxError when there is none. */
export function readEventType(bytes: Buffer): EventType {
  const leading = readLeadingType(bytes);
  if (leading) return leading;
  const type = new JsonObject(scanFields(bytes)).get("type");
  if (typeof type !== "string") throw new SyntaxError('expected a "type" that is a string');
  return { type, kind: kindOf(type) };
}

function readLeadingType(bytes: Buffer): EventType | undefined {
  const start = TYPE_FIRST.length;
  for (let at = 0; at < start; at++) if (bytes[at] !== TYPE_FIRST[at]) return undefined;
  let hash = 0;
  let end = start;
  for (let byte = bytes[end] ?? 0; byte !== 0x22; byte = bytes[++end] ?? 0) {
    if (byte < 0x20 || byte === 0x5c) return undefined;
    hash = (Math.imul(hash, 31) + byte) & 0x3fffffff;
  }
  const known = remembered.get(hash);
  if (known?.bytes.length === end - start) {
    let at = start;
    while (at < end && bytes[at] === known.bytes[at - start]) at++;
    if (at === end) return known;
  }
  const type = bytes.toString("utf8", start, end);
  const found = { type, kind: kindOf(type), bytes: Uint8Array.from(bytes.subarray(start, Math.min(end, 128))) };
  if (remembered.size < MAX_REMEMBERED_TYPES && end <= 128) remembered.set(hash, found);
  return found;
}
