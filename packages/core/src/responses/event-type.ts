import { JsonObject, scanFields } from "../bytes/json-object.js";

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

const HEARTBEAT = /^(\w+\.)?(keep[_-]?alive|heartbeat|ping)$/;

const KINDS: readonly (readonly [EventKind, RegExp])[] = [
  ["preamble", /^response\.(created|queued|in_progress)$/],
  ["terminal", /^(error|response\.(completed|incomplete|failed|error|done))$/],
  ["out-of-band", HEARTBEAT],
  ["out-of-band", /^((codex\.)?response\.metadata|codex\.rate_limits|responsesapi\.websocket_timing)$/],
  ["out-of-band", /^response\.(steer\.(accepted|pending|failed)|inject\.(created|failed))$/],
  ["out-of-band", /^turnpike\.(uploaded|headers)$/],
  ["out-of-band", /^content_part_buffer\.(created|appended|deleted)$/],
];

const TYPE_FIRST = '{"type":"';
const MAX_REMEMBERED_TYPES = 512;
const MAX_OPENING_BYTES = 128;

/** A type, with the bytes by which an event that names it first opens. */
interface Opening extends EventType {
  readonly bytes: Uint8Array;
}

const openings = new Map<string, Opening>();
/** Most events have the type of the one before, and then reading it allocates nothing. */
let latest: Opening | undefined;

export function kindOf(type: string): EventKind {
  return KINDS.find(([, pattern]) => pattern.test(type))?.[0] ?? "output";
}

/** Whether the event only says that the upstream is alive, in any of the names that upstreams and proxies give it. */
export function isHeartbeat({ type, kind }: EventType): boolean {
  return kind === "out-of-band" && HEARTBEAT.test(type);
}

/** Reads an event's type, and as little else as it can. @throws SyntaxError when there is none. */
export function readEventType(bytes: Buffer): EventType {
  const leading = readLeadingType(bytes);
  if (leading) return leading;
  const type = new JsonObject(scanFields(bytes, Number.POSITIVE_INFINITY)).get("type");
  if (typeof type !== "string") throw new SyntaxError('expected a "type" that is a string');
  return { type, kind: kindOf(type) };
}

function readLeadingType(bytes: Buffer): EventType | undefined {
  if (latest && opensWith(bytes, latest.bytes)) return latest;
  const end = bytes.indexOf(0x22, TYPE_FIRST.length) + 1;
  if (end > MAX_OPENING_BYTES) return undefined;
  const text = bytes.toString("latin1", 0, end);
  const opening = openings.get(text) ?? learn(text);
  latest = opening ?? latest;
  return opening;
}

function opensWith(bytes: Buffer, opening: Uint8Array): boolean {
  const { length } = opening;
  if (bytes.length < length) return false;
  for (let at = length - 1; at >= 0; at--) if (bytes[at] !== opening[at]) return false;
  return true;
}

function learn(text: string): Opening | undefined {
  const found = /^\{"type":"([\w.-]*)"$/.exec(text)?.[1];
  if (found === undefined) return undefined;
  // V8 interns a property key, so that policies compare it with a name in one step, not letter by letter.
  const [type = found] = Object.keys({ [found]: true });
  const opening = { type, kind: kindOf(type), bytes: Uint8Array.from(Buffer.from(text)) };
  if (openings.size < MAX_REMEMBERED_TYPES) openings.set(text, opening);
  return opening;
}
