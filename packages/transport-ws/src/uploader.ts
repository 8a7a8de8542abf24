import { inPieces, type UpstreamBody } from "@turnpike/core";
import type { WebSocket } from "ws";
import { UploadWindow } from "./upload-window.js";

/** Below this, setting up a compressor costs more than the bytes that it saves. */
const MIN_DEFLATE_BYTES = 1024;

interface Upload {
  readonly fragments: Iterator<Buffer>;
  readonly compress: boolean;
  readonly onSent: (() => void) | undefined;
  bytesLeft: number;
  window?: UploadWindow;
}

/**
 * Sends messages in order. A large one goes in fragments, each when the one before has drained, so that it is never
 * copied whole, pongs get out between the fragments, and other clients are served meanwhile.
 * A write that fails is not reported here: the socket's close follows, and tells why.
 */
export class Uploader {
  readonly #ws: WebSocket;
  readonly #onProgress: () => void;
  readonly #queue: Upload[] = [];

  constructor(ws: WebSocket, onProgress: () => void) {
    this.#ws = ws;
    this.#onProgress = onProgress;
  }

  get isIdle(): boolean {
    return this.#queue.length === 0;
  }

  send({ chunks, byteLength }: UpstreamBody, onSent?: () => void): void {
    const compress = byteLength >= MIN_DEFLATE_BYTES;
    this.#queue.push({ fragments: inPieces(chunks), compress, onSent, bytesLeft: byteLength });
    if (this.#queue.length === 1) this.#sendFragment();
  }

  stop(): void {
    for (const { window } of this.#queue.splice(0)) window?.close();
  }

  #sendFragment(): void {
    const upload = this.#queue[0];
    if (!upload) return;
    const fragment: Buffer = upload.fragments.next().value;
    upload.bytesLeft -= fragment.length;
    const fin = upload.bytesLeft === 0;
    // ws masks a Buffer into a copy, so the shared chunks stay as they are.
    this.#ws.send(fragment, { binary: false, compress: upload.compress, fin }, (error) => {
      if (error || this.#ws.readyState !== this.#ws.OPEN) return;
      if (fin) return upload.onSent?.();
      this.#onProgress();
      upload.window ??= new UploadWindow(this.#ws);
      upload.window.afterFragment(() => this.#sendFragment());
    });
    if (!fin) return;
    this.#queue.shift()?.window?.close();
    this.#sendFragment();
  }
}
