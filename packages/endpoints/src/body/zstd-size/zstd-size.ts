import { setImmediate as nextLoop } from "node:timers/promises";
import { BlockMeter } from "./block-meter.js";
import { blocksOf } from "./blocks.js";

const MAX_BLOCK_BYTES = 128 * 1024;
/** Other turns run after this many blocks, which takes a few milliseconds. */
const BLOCKS_PER_LOOP = 16;

/** The most that zstd data can decode to, from its block headers alone. Counting stops once it passes `enough`. */
export function zstdBound(bytes: Buffer, enough: number): number {
  let bound = 0;
  for (const block of blocksOf(bytes)) {
    bound += typeof block === "number" ? block : MAX_BLOCK_BYTES;
    if (bound > enough) break;
  }
  return bound;
}

/** Exactly what zstd data decodes to, with no memory spent on it. Counting stops once it passes `enough`. */
export async function zstdSize(bytes: Buffer, enough: number): Promise<number> {
  const meter = new BlockMeter();
  let size = 0;
  let measured = 0;
  for (const block of blocksOf(bytes)) {
    size += typeof block === "number" ? block : meter.sizeOf(block);
    if (size > enough) break;
    if (typeof block !== "number" && ++measured % BLOCKS_PER_LOOP === 0) await nextLoop();
  }
  return size;
}
