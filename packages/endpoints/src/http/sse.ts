import type { ReplyOutput, TurnEvent } from "@turnpike/core";

const LINE_FEED = 0x0a;
const CARRIAGE_RETURN = 0x0d;
const SPACE = 0x20;
const EVENT_END = Buffer.from("\n\n");
const MAX_REMEMBERED_TYPES = 512;
const MAX_REMEMBERED_LENGTH = 128;
const openings = new Map<string, Buffer>();

/** Writes an event as a server-sent event. */
export function writeSse(output: ReplyOutput, { type, bytes }: TurnEvent): void {
  output.write(openings.get(type) ?? openingOf(type));
  output.write(bytes.includes(LINE_FEED) || bytes.includes(CARRIAGE_RETURN) ? onOneLine(bytes) : bytes);
  output.write(EVENT_END);
}

function openingOf(type: string): Buffer {
  // Escaped as in JSON, so that a type cannot start a line of its own.
  const opening = Buffer.from(`event: ${JSON.stringify(type).slice(1, -1)}\ndata: `);
  if (openings.size < MAX_REMEMBERED_TYPES && type.length <= MAX_REMEMBERED_LENGTH) openings.set(type, opening);
  return opening;
}

/** In JSON a raw line break can only be white space. Several `data:` lines would trip clients that read line by line. */
function onOneLine(bytes: Buffer): Buffer {
  const copy = Buffer.from(bytes);
  for (const lineBreak of [LINE_FEED, CARRIAGE_RETURN]) {
    for (let at = copy.indexOf(lineBreak); at >= 0; at = copy.indexOf(lineBreak, at)) copy[at] = SPACE;
  }
  return copy;
}
