import type { Decoder } from "@toondepauw/node-zstd";
import { tooLarge } from "../refusals.js";
import { asCorruption, type Coding, INLINE_BYTES } from "./coding.js";
import { zstdBound } from "./zstd-bound.js";

let loading: Promise<Decoder> | undefined;

/** The decoder takes no limit, so it is given only data whose headers show that it cannot go far past ours. */
export const decodeZstd: Coding = async (input, maxBytes, lease) => {
  loading ??= import("@toondepauw/node-zstd").then(({ Decoder }) => new Decoder());
  const decoder = await loading;
  // Blocks count as full, which the last one of a frame seldom is.
  const tolerated = maxBytes + INLINE_BYTES;
  try {
    const bound = zstdBound(input, tolerated);
    if (bound > tolerated) throw tooLarge(maxBytes);
    if (bound > INLINE_BYTES) lease.hold(Math.min(bound, maxBytes));
    const output = bound > INLINE_BYTES ? await decoder.decode(input) : decoder.decodeSync(input);
    if (output.length > maxBytes) throw tooLarge(maxBytes);
    return output;
  } catch (error) {
    throw asCorruption(error);
  }
};
