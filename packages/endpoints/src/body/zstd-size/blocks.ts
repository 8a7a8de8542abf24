import { refusal } from "@turnpike/core";

const FRAME_MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a5;
const RUN_BLOCK = 1;
const COMPRESSED_BLOCK = 2;
/** Enough for 256 MiB that was flushed every 512 bytes. Empty blocks would otherwise cost time without end. */
const MAX_BLOCKS = 2 ** 19;

/**
 * Yields each block of zstd data (RFC 8878, section 3.1): its decoded size where its header gives that, or else its
 * compressed content. The size that a frame states is not used: it is optional, and checked only after decoding.
 *
 * @throws when the bytes are not a series of frames.
 */
export function* blocksOf(bytes: Buffer): Generator<number | Buffer> {
  let count = 0;
  let isInFrame = false;
  let checksumLength = 0;
  for (let at = 0; at < bytes.length; ) {
    if (isInFrame) {
      const header = bytes.readUIntLE(at, 3);
      const type = (header >> 1) & 3;
      const size = header >> 3;
      yield type === COMPRESSED_BLOCK ? bytes.subarray(at + 3, at + 3 + size) : size;
      isInFrame = (header & 1) === 0;
      at += 3 + (type === RUN_BLOCK ? 1 : size) + (isInFrame ? 0 : checksumLength);
    } else if (bytes.readUInt32LE(at) === FRAME_MAGIC) {
      const descriptor = bytes.readUInt8(at + 4);
      isInFrame = true;
      checksumLength = descriptor & 4;
      at += headerLength(descriptor);
    } else if (bytes.readUInt32LE(at) >>> 4 === SKIPPABLE_MAGIC) at += 8 + bytes.readUInt32LE(at + 4);
    else throw new SyntaxError("expected a zstd frame");
    if (++count > MAX_BLOCKS) {
      throw refusal(413, "request_too_large", `The request has more than ${MAX_BLOCKS} zstd blocks. Flush less often.`);
    }
  }
}

function headerLength(descriptor: number): number {
  const singleSegment = (descriptor >> 5) & 1;
  const windowLength = 1 - singleSegment;
  const dictionaryLength = (1 << (descriptor & 3)) >> 1;
  const sizeLength = descriptor >> 6 === 0 ? singleSegment : 1 << (descriptor >> 6);
  return 5 + windowLength + dictionaryLength + sizeLength;
}
