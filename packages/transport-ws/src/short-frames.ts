import { isUtf8 } from "node:buffer";
import type { Inflater } from "./inflater.js";

/** The first byte of a frame that is a whole text message. */
const TEXT = 0x81;
const DEFLATED_TEXT = 0xc1;
/** As a frame's second byte, it says that two more hold the length. A higher one is for a long or a masked frame. */
const LENGTH_FOLLOWS = 126;

export interface MessageListener {
  onMessage(bytes: Buffer): void;
  onError(error: Error): void;
}

/**
 * A shortcut for what nearly every event is: a text message in one short frame, within one read. `ws` reads such a
 * frame in several steps, each of which allocates. Any other frame is left to `ws`, and so is any fault in framing.
 */
export class ShortFrames {
  readonly #listener: MessageListener;
  readonly #inflater: Inflater | undefined;
  readonly #maxBytes: number;

  constructor(listener: MessageListener, inflater: Inflater | undefined, maxBytes: number) {
    this.#listener = listener;
    this.#inflater = inflater;
    this.#maxBytes = maxBytes;
  }

  /** Reads the short frames with which `chunk` begins, and returns where the rest of it starts. */
  read(chunk: Buffer): number {
    let at = 0;
    while (at + 4 <= chunk.length) {
      const length = chunk[at + 1] as number;
      const start = length === LENGTH_FOLLOWS ? at + 4 : at + 2;
      const end = start + (length === LENGTH_FOLLOWS ? chunk.readUInt16BE(at + 2) : length);
      if (length > LENGTH_FOLLOWS || end > chunk.length || end - start > this.#maxBytes) break;
      const payload = chunk.subarray(start, end);
      if (chunk[at] === TEXT) this.#pass(null, payload);
      else if (chunk[at] === DEFLATED_TEXT && this.#inflater?.canInflateAtOnce(payload))
        this.#inflater.inflate(payload, true, this.#pass);
      else break;
      at = end;
    }
    return at;
  }

  readonly #pass = (error: Error | null, message?: Buffer): void => {
    if (message && isUtf8(message)) this.#listener.onMessage(message);
    else this.#listener.onError(error ?? new Error("invalid UTF-8 sequence"));
  };
}
