import type { Outbox } from "../outbox.js";
import { frameHeader } from "./ws-seam.js";

/** Codex breaks on a frame over 16 MiB, but takes the same message in fragments. */
const FRAGMENT_BYTES = 1024 * 1024;
const CONTINUATION = 0;
const TEXT = 1;
const CLOSE_OBJECT = 0x7d;
const MAX_REMEMBERED_LENGTH = 2048;
/** The headers of short text frames by length, so that a usual event allocates none. */
const shortHeaders: (Buffer | undefined)[] = new Array(MAX_REMEMBERED_LENGTH);

/** The bytes that replace an event's closing brace, to add its `stream_id` without parsing it. */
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
    outbox.add(frameHeader(opcode, false, FRAGMENT_BYTES));
    outbox.add(rest.subarray(0, FRAGMENT_BYTES));
    rest = rest.subarray(FRAGMENT_BYTES);
    opcode = CONTINUATION;
  }
  const length = rest.length + (stamp?.length ?? 0);
  outbox.add(
    opcode === TEXT && length < MAX_REMEMBERED_LENGTH ? shortHeader(length) : frameHeader(opcode, true, length),
  );
  outbox.add(rest);
  if (stamp) outbox.add(stamp);
}

function shortHeader(length: number): Buffer {
  // A copy, because a view would keep its whole pool alive.
  shortHeaders[length] ??= Buffer.from(Uint8Array.from(frameHeader(TEXT, true, length)).buffer);
  return shortHeaders[length];
}
