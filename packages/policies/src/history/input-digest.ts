import { createCipheriv, generateKeySync } from "node:crypto";
import { inPieces, PIECE_BYTES } from "@turnpike/core";

const KEY = generateKeySync("aes", { length: 128 });
const NONCE = Buffer.alloc(12);

/** Stands in for an input that is no longer in memory. It has a hash for each piece, so a longer input reuses them. */
export interface InputDigest {
  readonly length: number;
  readonly hashes: readonly string[];
}

export function digestInput(chunks: readonly Buffer[]): InputDigest {
  const length = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  return { length, hashes: Array.from(inPieces(chunks), hashPiece) };
}

export function startsWith(input: Buffer, { length, hashes }: InputDigest): boolean {
  const start = input.subarray(0, length);
  return hashes.every(
    (hash, index) => hash === hashPiece(start.subarray(index * PIECE_BYTES, (index + 1) * PIECE_BYTES)),
  );
}

/** The digest of an input that is known to start with `prefix`. */
export function extendDigest(prefix: InputDigest, input: Buffer): InputDigest {
  const kept = prefix.hashes.slice(0, -1);
  const rest = digestInput([input.subarray(kept.length * PIECE_BYTES)]);
  return { length: input.length, hashes: [...kept, ...rest.hashes] };
}

/** GMAC is several times as fast as SHA. No one can make it collide while its key and results stay in the process. */
function hashPiece(piece: Buffer): string {
  const gmac = createCipheriv("aes-128-gcm", KEY, NONCE).setAAD(piece);
  gmac.final();
  return gmac.getAuthTag().toString("latin1");
}
