import { constants, deflateRawSync } from "node:zlib";

/** `00 00 ff ff` ends each flush, and RFC 7692 leaves it off the end of a message. */
const FLUSH_MARK_BYTES = 4;
const SAMPLES = 256;
const BASE64_DIGITS = new Set(Buffer.from("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_"));

/**
 * Deflates one fragment of a message. It refers to nothing before it, so no compressor is kept, each fragment gets
 * the strategy that suits it, and the result is valid with or without `client_no_context_takeover`.
 */
export function deflateFragment(data: Buffer, isLast: boolean, windowBits: number): Buffer {
  const deflated = deflateRawSync(data, {
    level: constants.Z_BEST_SPEED,
    strategy: looksLikeBase64(data) ? constants.Z_HUFFMAN_ONLY : constants.Z_DEFAULT_STRATEGY,
    finishFlush: constants.Z_SYNC_FLUSH,
    // For 8, zlib uses 9, and then still looks back fewer than 256 bytes.
    windowBits,
    // One output buffer, so that nothing is joined.
    chunkSize: data.length + constants.Z_MIN_CHUNK,
  });
  return isLast ? deflated.subarray(0, -FLUSH_MARK_BYTES) : deflated;
}

/** An encoded image or ciphertext uses the whole alphabet and little else. Searching it for repeats is wasted work. */
function looksLikeBase64(data: Buffer): boolean {
  const seen = new Set<number>();
  let others = 0;
  for (let sample = 0; sample < SAMPLES; sample++) {
    const byte = data[Math.floor((sample * data.length) / SAMPLES)] as number;
    if (BASE64_DIGITS.has(byte)) seen.add(byte);
    else if (++others > SAMPLES / 32) return false;
  }
  return seen.size >= 48;
}
