import { type IncomingMessage, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { allowedFromClient, type Client, newRequestId, type RenderedFailure, refusal } from "@turnpike/core";
import { type ServerOptions, WebSocketServer } from "ws";
import type { Connections } from "../limits/connections.js";
import { noteAuthenticated } from "../limits/unauthenticated.js";
import { shuttingDown } from "../refusals.js";
import { reportRefusal } from "../report-refusal.js";
import { routeUpgrade } from "../routes.js";
import { ClientSocket } from "./client-socket.js";

/** `ws` keeps its limit in 32 bits, and reads an overflow as no limit. */
const MAX_PAYLOAD_BYTES = 2 ** 31 - 1;

const SERVER_OPTIONS: ServerOptions & { closeTimeout: number; maxFragments: number } = {
  noServer: true,
  clientTracking: false,
  closeTimeout: 5000,
  // Some clients send 4 KiB a fragment, and the default would stop them at 64 MiB.
  maxFragments: 128 * 1024,
  // One frame a turn of the event loop, so that a flood on one socket does not hold up the others.
  allowSynchronousEvents: false,
  // The request scanner checks it, and answers with an error frame.
  skipUTF8Validation: true,
  // Each message stands alone, so an idle socket needs no zlib state.
  perMessageDeflate: { clientNoContextTakeover: true, serverNoContextTakeover: true },
};

/** Answers an upgrade with a WebSocket, or with the same JSON error that an HTTP call would get. Never rejects. */
export async function serveUpgrade(
  connections: Connections,
  request: IncomingMessage,
  wire: Duplex,
  head: Buffer,
): Promise<void> {
  const connectionId = newRequestId();
  const { headers } = request;
  let client: Client | undefined;
  const refuse = (error: unknown): void => {
    const refused = { id: connectionId, via: "websocket", client, toldBy: "status" } as const;
    writeRefusal(wire, reportRefusal(connections, error, refused, allowedFromClient(headers)), connectionId);
  };
  wire.on("error", destroyOnError);
  try {
    if (!isLibrarysOrigin(headers)) connections.checkOrigin(headers);
    const call = routeUpgrade(request.url);
    if (connections.draining) throw shuttingDown();
    client = await connections.options.authenticate({ headers });
    if (wire.destroyed) return;
    noteAuthenticated(wire);
    const socket = new ClientSocket(wire, {
      connections,
      call,
      client,
      connectionId,
      headers: allowedFromClient(headers),
    });
    connections.add(socket);
    const { maxMessageBytes } = connections.options.settings().limits;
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

/** Python's websocket-client names the server itself as its origin. No page can put a key in a handshake's headers. */
function isLibrarysOrigin({
  origin,
  host,
  authorization = "",
  "api-key": apiKey,
}: IncomingMessage["headers"]): boolean {
  return origin?.replace(/^https?:\/\//, "") === host && (/^Bearer /i.test(authorization) || apiKey !== undefined);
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
