import type { Socket } from "node:net";
import { Deflate, Z_FULL_FLUSH, Z_SYNC_FLUSH } from "pako";
import * as ws from "ws";
import { split } from "./wire.js";

interface FrameOptions {
  fin: boolean;
  opcode: number;
  rsv1: boolean;
  mask: boolean;
  readOnly: boolean;
}

// Exported by ws, but missing from its types.
const { Sender } = ws as unknown as { Sender: { frame(data: Buffer, options: FrameOptions): Buffer[] } };
const TEXT = 1;
const CONTINUATION = 0;
const FLUSH_MARKER_BYTES = 4;

/**
 * Writes server messages straight to the TCP socket. `ws.send` would deflate through the thread pool, several times
 * slower, and would not let the mock choose which events share a write.
 */
export class FrameWriter {
  readonly #socket: Socket;
  readonly #extension: string | undefined;
  #queued: Buffer[] = [];
  #deflater?: Deflate;

  /** `extension` is the agreed `sec-websocket-extensions`, if any. */
  constructor(socket: Socket, extension: string | undefined) {
    this.#socket = socket;
    this.#extension = extension;
  }

  queue(text: string, deflate: boolean, fragmentBytes: number | undefined, mask = false): void {
    const extension = deflate ? this.#extension : undefined;
    const payload = extension ? this.#deflate(Buffer.from(text), extension) : Buffer.from(text);
    const fragments = fragmentBytes ? split(payload, fragmentBytes) : [payload];
    fragments.forEach((fragment, index) => {
      const first = index === 0;
      const fin = index === fragments.length - 1;
      const opcode = first ? TEXT : CONTINUATION;
      this.#queued.push(...Sender.frame(fragment, { fin, opcode, rsv1: first && !!extension, mask, readOnly: false }));
    });
  }

  flush(): void {
    if (this.#queued.length > 0) this.#socket.write(Buffer.concat(this.#queued));
    this.#queued = [];
  }

  #deflate(bytes: Buffer, extension: string): Buffer {
    this.#deflater ??= new Deflate({
      raw: true,
      level: 1,
      windowBits: Number(/server_max_window_bits=(\d+)/.exec(extension)?.[1] ?? 15),
      chunkSize: 1024,
    });
    const chunks: Uint8Array[] = [];
    this.#deflater.onData = (chunk) => void chunks.push(Buffer.from(chunk));
    const forget = extension.includes("server_no_context_takeover");
    this.#deflater.push(bytes, forget ? Z_FULL_FLUSH : Z_SYNC_FLUSH);
    return Buffer.concat(chunks).subarray(0, -FLUSH_MARKER_BYTES);
  }
}
