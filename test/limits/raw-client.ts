import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { waitFor } from "@turnpike/testkit";
import { onTestFinished } from "vitest";
import type { GatewayAccess } from "../support/gateway-access.js";

/** The first byte of a WebSocket frame. */
export const FRAME = { text: 0x81, deflated: 0xc1, first: 0x01, more: 0x00, last: 0x80, ping: 0x89 };

/** A TCP connection, for what no client library would send. */
export interface RawClient {
  readonly socket: Socket;
  readonly closed: Promise<unknown>;
  /** Waits until this has been received. */
  receives(text: string): Promise<unknown>;
  received(): string;
  /** Writes as fast as the gateway reads, and stops early if it hangs up. */
  pour(bytes: Buffer, times: number): Promise<void>;
}

/** Sends a request's head, with the client key. */
export function rawRequest(gateway: GatewayAccess, method: string, ...headers: string[]): RawClient {
  const socket = connect(Number(new URL(gateway.origin).port), "127.0.0.1").on("error", () => {});
  onTestFinished(() => void socket.destroy());
  const closed = new Promise((resolve) => socket.on("close", resolve));
  let text = "";
  socket.on("data", (chunk: Buffer) => (text += chunk.toString("latin1")));
  const head = [`${method} /v1/responses HTTP/1.1`, "host: gateway", `authorization: Bearer ${gateway.key}`];
  socket.write([...head, ...headers, "\r\n"].join("\r\n"));
  return {
    socket,
    closed,
    received: () => text,
    receives: (wanted) => waitFor(() => text.includes(wanted), 25_000),
    pour: async (bytes, times) => {
      for (let left = times; left > 0 && socket.writable; left--) {
        await new Promise((resolve) => socket.write(bytes, resolve));
      }
    },
  };
}

/** Opens a WebSocket with permessage-deflate. */
export async function rawSocket(gateway: GatewayAccess): Promise<RawClient> {
  const client = rawRequest(
    gateway,
    "GET",
    "connection: upgrade",
    "upgrade: websocket",
    "sec-websocket-version: 13",
    `sec-websocket-key: ${Buffer.alloc(16).toString("base64")}`,
    "sec-websocket-extensions: permessage-deflate",
  );
  await once(client.socket, "data");
  return client;
}

/** A client's frame, masked with zeros. `length` is what it announces. */
export function frame(first: number, payload: Buffer | string, length: number = payload.length): Buffer {
  const long = Buffer.alloc(8);
  long.writeBigUInt64BE(BigInt(length));
  const size = length < 126 ? [0x80 | length] : [0xff, ...long];
  return Buffer.concat([Buffer.from([first, ...size, 0, 0, 0, 0]), Buffer.from(payload)]);
}

export function repeated(bytes: Buffer | string, times: number): Buffer {
  return Buffer.alloc(bytes.length * times, bytes);
}

/** How a close frame with this code and reason appears in what was received. */
export function closeFrame(code: number, reason = ""): string {
  return String.fromCharCode(0x88, 2 + reason.length, code >> 8, code & 0xff) + reason;
}
