import { createHash, type Hash } from "node:crypto";
import { PIECE_BYTES, type TimeSlice, type Turn } from "@turnpike/core";

/** Digests ever longer starts of an input, each with the turn's client and model, in one pass. */
export class TranscriptDigest {
  readonly #input: Buffer;
  readonly #slice: TimeSlice;
  readonly #hash: Hash;
  #length = 0;

  constructor({ client, request }: Turn, input: Buffer, slice: TimeSlice) {
    this.#input = input;
    this.#slice = slice;
    this.#hash = createHash("sha256").update(JSON.stringify([client.id, request.model]));
  }

  /** Of the first `length` bytes, which must be no fewer than the last time. */
  async upTo(length: number): Promise<string> {
    while (this.#length < length) {
      if (this.#slice.isOver) await this.#slice.next();
      const end = Math.min(length, this.#length + PIECE_BYTES);
      this.#hash.update(this.#input.subarray(this.#length, end));
      this.#length = end;
    }
    return this.#hash.copy().digest("base64url");
  }
}
