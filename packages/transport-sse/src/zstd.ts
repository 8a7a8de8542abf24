import { setImmediate as nextLoop } from "node:timers/promises";
import type { Encoder } from "@toondepauw/node-zstd";
import { inPieces, joinBytes, PIECE_BYTES, type UpstreamBody } from "@turnpike/core";
import type { Subscription } from "rxjs";

const LEVEL = 1;

let library: Promise<{ Encoder: typeof Encoder }> | undefined;
let inlineEncoder: Encoder | undefined;

/**
 * Compresses request bodies, within a bound on the copies that this takes. A small follow-up can stand for a large
 * conversation, so the limit on requests in flight does not bound them.
 */
export class Compressor {
  readonly #maxBytes: number;
  #bytes = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /**
   * Gives one zstd frame, since some servers read only the first, and counts it until `request` ends.
   * Gives nothing if there is no room: the body then goes up plain, which needs no copy.
   */
  async compress(body: UpstreamBody, request: Subscription): Promise<Buffer | undefined> {
    const { byteLength } = body;
    if (this.#bytes > 0 && this.#bytes + byteLength > this.#maxBytes) return undefined;
    this.#bytes += byteLength;
    const compressed = await encode(body).finally(() => {
      this.#bytes -= byteLength;
    });
    const { length } = compressed;
    this.#bytes += length;
    request.add(() => {
      this.#bytes -= length;
    });
    return compressed;
  }
}

/** A large body is compressed on the thread pool. */
async function encode({ chunks, byteLength }: UpstreamBody): Promise<Buffer> {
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
