import type { Decoder } from "@toondepauw/node-zstd";
import { tooLarge } from "../refusals.js";
import { asCorruption, type Coding, INLINE_BYTES, plausibleBytes } from "./coding.js";
import { zstdBound, zstdSize } from "./zstd-size/zstd-size.js";

let loading: Promise<Decoder> | undefined;

/**
 * The decoder takes no limit and cannot be stopped, so it is given only data that is known to fit.
 * Once Node 20 is dropped, `zlibCoding` over `node:zlib`'s own zstd replaces this file and `zstd-size/`.
 */
export const decodeZstd: Coding = async (input, maxBytes, inFlight) => {
  loading ??= import("@toondepauw/node-zstd").then(({ Decoder }) => new Decoder());
  const decoder = await loading;
  const plausible = Math.min(maxBytes, plausibleBytes(input.length));
  try {
    // The bound counts every block as full, so it cannot tell a bomb from a body that was flushed often.
    const bound = zstdBound(input, plausible);
    const size = bound <= plausible ? bound : await zstdSize(input, maxBytes);
    if (size > maxBytes) throw tooLarge(maxBytes);
    if (size <= INLINE_BYTES) return decoder.decodeSync(input);
    inFlight.resizeOrThrow(size);
    return await decoder.decode(input);
  } catch (error) {
    throw asCorruption(error);
  }
};
