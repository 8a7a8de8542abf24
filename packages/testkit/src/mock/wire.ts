import type { Socket } from "node:net";
import type { Writable } from "node:stream";
import { TLSSocket } from "node:tls";
import type { HeaderMap, MockError } from "./errors.js";

/** Where one response goes: a socket, an HTTP reply or a background log. */
export interface Wire {
  /** Queues an event until `flush`. */
  send(type: string, json: string, deflate?: boolean): void;
  /** Writes what is queued in one write. Returns a promise only if the peer must read before more is sent. */
  flush(): Promise<void> | undefined;
  addHeaders(headers: HeaderMap): void;
  /** Answers with an HTTP status if it still can, and says whether it did. */
  refuse?(error: MockError): boolean;
  /** The response is over. */
  end?(): void;
  close(code: number): void;
  reset(): void;
  stopReading?(): void;
  sendMasked?(): void;
}

export function drained(stream: Writable): Promise<void> | undefined {
  return stream.writableNeedDrain ? new Promise((resolve) => stream.once("drain", resolve)) : undefined;
}

export function resetConnection(socket: Socket): void {
  // Node can send an RST only on plain TCP.
  if (socket instanceof TLSSocket || socket.destroyed || socket.writableEnded) socket.destroy();
  else socket.resetAndDestroy();
}

export function split(bytes: Buffer, size: number): Buffer[] {
  const count = Math.max(1, Math.ceil(bytes.length / size));
  return Array.from({ length: count }, (_, index) => bytes.subarray(index * size, (index + 1) * size));
}
