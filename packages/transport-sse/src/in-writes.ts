import { joinBytes } from "@turnpike/core";

/** Small enough that copying or encrypting one write holds no one up. */
export const WRITE_BYTES = 256 * 1024;

/** Regroups a body into writes of one size. Large chunks become views, and only the small ones between are copied. */
export function* inWrites(chunks: readonly Buffer[]): Generator<Buffer> {
  let pieces: Buffer[] = [];
  let room = WRITE_BYTES;
  for (const chunk of chunks) {
    for (let at = 0; at < chunk.length; ) {
      const piece = chunk.subarray(at, at + room);
      pieces.push(piece);
      at += piece.length;
      room -= piece.length;
      if (room > 0) continue;
      yield joinBytes(pieces);
      pieces = [];
      room = WRITE_BYTES;
    }
  }
  if (pieces.length > 0) yield joinBytes(pieces);
}
