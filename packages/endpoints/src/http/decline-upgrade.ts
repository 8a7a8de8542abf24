import type { IncomingMessage, Server } from "node:http";
import type { Duplex } from "node:stream";
import { TLSSocket } from "node:tls";

/**
 * Ignores an offer of any protocol but WebSocket, such as the `h2c` of Java's and curl's HTTP/2 attempt. Node has taken
 * the connection from its server by now, so it goes back there with the same request, less the offer.
 *
 * @returns False, with nothing done, for a WebSocket handshake or a connection that came from no server.
 */
export function declineUpgrade(request: IncomingMessage, wire: Duplex, head: Buffer): boolean {
  const { server } = wire as { server?: Server };
  if (!server || request.headers.upgrade?.toLowerCase() === "websocket") return false;
  const lines = Object.entries(request.headersDistinct).flatMap(([name, values = []]) =>
    name === "upgrade" ? [] : values.map((value) => `${name}: ${value}\r\n`),
  );
  const start = `${request.method} ${request.url} HTTP/${request.httpVersion}\r\n`;
  wire.unshift(Buffer.concat([Buffer.from(`${start}${lines.join("")}\r\n`, "latin1"), head]));
  server.emit(wire instanceof TLSSocket ? "secureConnection" : "connection", wire);
  return true;
}
