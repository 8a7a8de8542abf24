import { type IncomingMessage, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { allowedFromClient, newRequestId, type RenderedFailure } from "@turnpike/core";
import { type ServerOptions, WebSocketServer } from "ws";
import { refusal, shuttingDown } from "../refusals.js";
import type { Registry } from "../registry.js";
import { routeUpgrade } from "../routes.js";
import { ClientSocket } from "./client-socket.js";

/** `ws` keeps its limit in 32 bits, and reads an overflow as no limit. */
const MAX_PAYLOAD_BYTES = 2 ** 31 - 1;

const SERVER_OPTIONS: ServerOptions & { closeTimeout: number } = {
  noServer: true,
  clientTracking: false,
  closeTimeout: 5000,
  // The request scanner checks it, and answers with an error frame.
  skipUTF8Validation: true,
  // Each message stands alone, so an idle socket needs no zlib state.
  perMessageDeflate: { clientNoContextTakeover: true, serverNoContextTakeover: true },
};

/** Answers an upgrade with a WebSocket, or with the same JSON error that an HTTP call would get. Never rejects. */
export async function serveUpgrade(
  registry: Registry,
  request: IncomingMessage,
  wire: Duplex,
  head: Buffer,
): Promise<void> {
  const connectionId = newRequestId();
  const { headers } = request;
  const refuse = (error: unknown): void => writeRefusal(wire, registry.report(error, connectionId), connectionId);
  wire.on("error", destroyOnError);
  try {
    registry.checkOrigin(headers);
    routeUpgrade(request.url);
    if (registry.draining) throw shuttingDown();
    const client = await registry.options.authenticate({ headers });
    if (wire.destroyed) return;
    const socket = new ClientSocket(wire, { registry, client, connectionId, headers: allowedFromClient(headers) });
    registry.add(socket);
    const { maxMessageBytes } = registry.options.settings().limits;
    // One server for each handshake, because its limit is fixed and a reload may change ours.
    new WebSocketServer({ ...SERVER_OPTIONS, maxPayload: Math.min(maxMessageBytes, MAX_PAYLOAD_BYTES) })
      .on("headers", (lines) => {
        lines.push(`x-request-id: ${connectionId}`, `x-codex-websocket-max-message-bytes: ${maxMessageBytes}`);
      })
      .on("wsClientError", ({ message }: Error) => {
        refuse(refusal(400, "invalid_handshake", `This is not a WebSocket handshake: ${message}.`));
      })
      .handleUpgrade(request, wire, head, (opened) => socket.open(opened));
  } catch (error) {
    refuse(error);
  }
}

function destroyOnError(this: Duplex): void {
  this.destroy();
}

function writeRefusal(wire: Duplex, { status, headers, body }: RenderedFailure, requestId: string): void {
  const json = JSON.stringify(body);
  const lines = Object.entries({
    ...headers,
    "x-request-id": requestId,
    "content-type": "application/json",
    "content-length": Buffer.byteLength(json),
    connection: "close",
  }).map(([name, value]) => `${name}: ${value}\r\n`);
  wire.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${lines.join("")}\r\n${json}`, () => wire.destroy());
}
