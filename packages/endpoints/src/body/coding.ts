import { refusal, TurnFailure } from "@turnpike/core";
import type { InFlightBytes } from "../limits/fair-limit.js";

/** Up to this much is decoded in place, which takes a few milliseconds at most and saves the thread pool's cost. */
export const INLINE_BYTES = 1024 * 1024;
const PLAUSIBLE_RATIO = 16;

/** Output beyond this may be a bomb, so it is measured before any of it is kept. */
export function plausibleBytes(inputBytes: number): number {
  return Math.max(INLINE_BYTES, inputBytes * PLAUSIBLE_RATIO);
}

/**
 * Decodes a request, and grows `inFlight` before more than `INLINE_BYTES` are spent.
 * @throws TurnFailure: 400 when it is corrupt, 413 past `maxBytes`, 503 when there is no room.
 */
export type Coding = (input: Buffer, maxBytes: number, inFlight: InFlightBytes) => Promise<Buffer>;

/** What to throw for an error that came up while decoding. */
export function asCorruption(error: unknown): TurnFailure {
  if (error instanceof TurnFailure) return error;
  return refusal(400, "invalid_content_encoding", "The request could not be decompressed: it is corrupt or cut short.");
}
