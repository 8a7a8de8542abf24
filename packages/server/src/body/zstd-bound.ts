const FRAME_MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a5;
const MAX_BLOCK_BYTES = 128 * 1024;
/** What the smallest block or frame counts as, so that a flood of empty ones ends the walk soon. */
const MIN_COST_BYTES = 1024;
const RUN_BLOCK = 1;
const COMPRESSED_BLOCK = 2;

/**
 * The most that zstd data can decode to, from its block headers (RFC 8878, section 3.1). The size that a frame states
 * is not used: it is optional, and the decoder checks it only at the end. Counting stops once it passes `enough`.
 *
 * @throws when the bytes are not a series of frames.
 */
export function zstdBound(bytes: Buffer, enough: number): number {
  let bound = 0;
  let at = 0;
  while (at < bytes.length && bound <= enough) {
    const magic = bytes.readUInt32LE(at);
    bound += MIN_COST_BYTES;
    if (magic >>> 4 === SKIPPABLE_MAGIC) {
      at += 8 + bytes.readUInt32LE(at + 4);
      continue;
    }
    if (magic !== FRAME_MAGIC) throw new SyntaxError("expected a zstd frame");
    const descriptor = bytes.readUInt8(at + 4);
    at += headerLength(descriptor);
    for (let isLast = false; !isLast && bound <= enough; ) {
      const header = bytes.readUIntLE(at, 3);
      const type = (header >> 1) & 3;
      const size = header >> 3;
      isLast = (header & 1) === 1;
      bound += type === COMPRESSED_BLOCK ? MAX_BLOCK_BYTES : Math.max(size, MIN_COST_BYTES);
      at += 3 + (type === RUN_BLOCK ? 1 : size);
    }
    const checksumLength = descriptor & 4;
    at += checksumLength;
  }
  return bound;
}

function headerLength(descriptor: number): number {
  const singleSegment = (descriptor >> 5) & 1;
  const windowLength = 1 - singleSegment;
  const dictionaryLength = (1 << (descriptor & 3)) >> 1;
  const sizeLength = descriptor >> 6 === 0 ? singleSegment : 1 << (descriptor >> 6);
  return 5 + windowLength + dictionaryLength + sizeLength;
}
