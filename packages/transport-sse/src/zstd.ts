import { setImmediate as nextLoop } from "node:timers/promises";
import type { Encoder } from "@toondepauw/node-zstd";
import { inPieces, joinBytes, PIECE_BYTES } from "@turnpike/core";

const LEVEL = 1;

let library: Promise<{ Encoder: typeof Encoder }> | undefined;
let inlineEncoder: Encoder | undefined;

/** Makes one zstd frame, since some servers read only the first. A large body is compressed on the thread pool. */
export async function compress(chunks: readonly Buffer[], byteLength: number): Promise<Buffer> {
  library ??= import("@toondepauw/node-zstd");
  const zstd = await library;
  if (byteLength > PIECE_BYTES) return new zstd.Encoder(LEVEL).encode(await joinGently(chunks, byteLength));
  inlineEncoder ??= new zstd.Encoder(LEVEL);
  return inlineEncoder.encodeSync(joinBytes(chunks));
}

/** The encoder takes one buffer. Other turns run between the pieces of the copy. */
async function joinGently(chunks: readonly Buffer[], byteLength: number): Promise<Buffer> {
  if (chunks.length === 1) return joinBytes(chunks);
  const joined = Buffer.allocUnsafe(byteLength);
  let at = 0;
  for (const piece of inPieces(chunks)) {
    at += piece.copy(joined, at);
    await nextLoop();
  }
  return joined;
}
