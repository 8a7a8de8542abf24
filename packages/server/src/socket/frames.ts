import type { Outbox } from "../outbox.js";

/** Codex breaks on a frame over 16 MiB, but takes the same message in fragments. */
const FRAGMENT_BYTES = 1024 * 1024;
const FINAL = 0x80;
const TEXT = 0x01;
const CLOSE_OBJECT = 0x7d;
const MAX_REMEMBERED_LENGTH = 2048;
/** The headers of short text frames by length, so that a usual event allocates none. */
const shortHeaders: (Buffer | undefined)[] = new Array(MAX_REMEMBERED_LENGTH);

/** What takes the place of an event's closing brace on a named lane. */
export function laneStamp(lane: string): Buffer {
  return Buffer.from(`,"stream_id":${JSON.stringify(lane)}}`);
}

/**
 * Adds an event to the outbox as one text message, never compressed.
 * `ws` would write each message by itself, and allocate its header and options every time.
 */
export function addMessage(outbox: Outbox, event: Buffer, stamp: Buffer | undefined): void {
  let rest = stamp ? event.subarray(0, event.lastIndexOf(CLOSE_OBJECT)) : event;
  let opcode = TEXT;
  while (rest.length > FRAGMENT_BYTES) {
    outbox.add(header(opcode, FRAGMENT_BYTES));
    outbox.add(rest.subarray(0, FRAGMENT_BYTES));
    rest = rest.subarray(FRAGMENT_BYTES);
    opcode = 0;
  }
  const length = rest.length + (stamp?.length ?? 0);
  outbox.add(opcode === TEXT && length < MAX_REMEMBERED_LENGTH ? shortHeader(length) : header(FINAL | opcode, length));
  outbox.add(rest);
  if (stamp) outbox.add(stamp);
}

function shortHeader(length: number): Buffer {
  // A copy, because a view would keep its whole pool alive.
  shortHeaders[length] ??= Buffer.from(Uint8Array.from(header(FINAL | TEXT, length)).buffer);
  return shortHeaders[length];
}

function header(first: number, length: number): Buffer {
  if (length < 126) return Buffer.from([first, length]);
  if (length < 0x10000) return Buffer.from([first, 126, length >> 8, length]);
  return Buffer.from([first, 127, 0, 0, 0, 0, length >> 24, length >> 16, length >> 8, length]);
}
