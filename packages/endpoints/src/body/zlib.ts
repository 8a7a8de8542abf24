import type { Gunzip, ZlibOptions } from "node:zlib";
import { joinBytes } from "@turnpike/core";
import type { InFlightBytes } from "../limits/fair-limit.js";
import { tooLarge } from "../refusals.js";
import { asCorruption, type Coding, INLINE_BYTES, plausibleBytes } from "./coding.js";

const MIN_PIECE_BYTES = 256 * 1024;
/** Base64 inflates by a third, so the largest requests, which are images, come out in one piece and are not copied. */
const PIECE_RATIO = 1.4;

type DecodeWhole = (input: Buffer, options: ZlibOptions) => Buffer;

/** A coding from one of `node:zlib`'s pairs of a function and a stream. */
export function zlibCoding(whole: DecodeWhole, stream: (options: ZlibOptions) => Gunzip, base?: ZlibOptions): Coding {
  return async (input, maxBytes, inFlight) => {
    const chunkSize = Math.max(MIN_PIECE_BYTES, Math.ceil(input.length * PIECE_RATIO));
    const pieces = (): AsyncIterable<Buffer> => stream({ ...base, chunkSize }).end(input);
    try {
      return (
        decodeInline(whole, input, { ...base, maxOutputLength: Math.min(INLINE_BYTES, maxBytes) }) ??
        (await decodeInPieces(pieces, input.length, maxBytes, inFlight))
      );
    } catch (error) {
      throw asCorruption(error);
    }
  };
}

function decodeInline(whole: DecodeWhole, input: Buffer, options: ZlibOptions): Buffer | undefined {
  if (input.length > INLINE_BYTES / 4) return undefined;
  try {
    return whole(input, options);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE") return undefined;
    throw error;
  }
}

async function decodeInPieces(
  pieces: () => AsyncIterable<Buffer>,
  inputBytes: number,
  maxBytes: number,
  inFlight: InFlightBytes,
): Promise<Buffer> {
  const plausible = plausibleBytes(inputBytes);
  const kept: Buffer[] = [];
  let length = 0;
  for await (const piece of pieces()) {
    length += piece.length;
    if (length > maxBytes) throw tooLarge(maxBytes);
    if (length <= plausible) kept.push(piece);
    else kept.length = 0;
    inFlight.resizeOrThrow(Math.max(inputBytes, Math.min(length, plausible)));
  }
  if (length <= plausible) return joinBytes(kept);
  inFlight.resizeOrThrow(length);
  const output = Buffer.allocUnsafe(length);
  let at = 0;
  for await (const piece of pieces()) at += piece.copy(output, at);
  return output;
}
