import type { TurnEvent } from "@turnpike/core";

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const SPACE = 0x20;
/** Its quotes would be escaped inside a string, so in well-formed JSON it can only be the key. */
const MARKER = Buffer.from(',"delta":"');
const NO_TEXT = Buffer.from('""');

/** Where the last event had it. The next nearly always has it there too. */
let markerAt = 0;

/** A delta event's text as a JSON string, with its quotes. Where the event is compact JSON, nothing else is read. */
export function deltaText(event: TurnEvent): Buffer {
  const { bytes } = event;
  if (!hasMarker(bytes, markerAt)) markerAt = bytes.indexOf(MARKER);
  if (markerAt >= 0) {
    const start = markerAt + MARKER.length - 1;
    for (let at = start + 1; at < bytes.length; at++) {
      const byte = bytes[at] as number;
      if (byte === QUOTE) return bytes.subarray(start, at + 1);
      if (byte < SPACE) break;
      if (byte === BACKSLASH) at++;
    }
  }
  const raw = event.fields.raw("delta");
  return raw?.[0] === QUOTE ? raw : NO_TEXT;
}

function hasMarker(bytes: Buffer, at: number): boolean {
  if (at < 0 || at + MARKER.length > bytes.length) return false;
  for (let index = 0; index < MARKER.length; index++) if (bytes[at + index] !== MARKER[index]) return false;
  return true;
}

export function toJsonString(text: string): Buffer {
  return Buffer.from(JSON.stringify(text));
}

export function fromJsonString(json: Buffer): string {
  return JSON.parse(String(json));
}

/** One JSON string from several, without decoding them. */
export function joinJsonStrings(strings: readonly Buffer[]): Buffer {
  if (strings.length === 1) return strings[0] as Buffer;
  const quote = NO_TEXT.subarray(1);
  return Buffer.concat([quote, ...strings.map((json) => json.subarray(1, -1)), quote]);
}
