import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import type { Address } from "@turnpike/config";
import { limitUnauthenticated } from "@turnpike/endpoints";
import { urlOf } from "../address.js";

/** Longer than a load balancer's usual minute, so that it is never Turnpike that closes a connection about to be used. */
const KEEP_ALIVE_MS = 75_000;
const BACKLOG = 4096;

const CAUSES: Readonly<Record<string, string>> = {
  EADDRINUSE: "the port is already in use. Stop the other program, or choose another port",
  EACCES: "this user may not open that port. Choose one above 1023",
  EADDRNOTAVAIL: "this machine does not have that address. Choose one that it has",
  ENOTFOUND: "the host name is not known. Give an address",
};

/** Node's limit on a whole request is off, since it would cut a long upload. The gateway has its own. */
export function httpServer(listener: RequestListener): Server {
  const server = createServer({ requestTimeout: 0, headersTimeout: 60_000, keepAliveTimeout: KEEP_ALIVE_MS }, listener);
  // As many as the backlog, so that keyed clients which all connect at once do not push each other out.
  limitUnauthenticated(server, Math.min(BACKLOG, Math.floor(descriptorLimit() / 4)));
  return server;
}

/** Windows reports none, and other systems may report `unlimited`. */
function descriptorLimit(): number {
  // Otherwise the report looks up a name for the address of each open socket.
  Object.assign(process.report, { excludeNetwork: true });
  const { userLimits } = process.report.getReport() as { userLimits?: { open_files: { soft: number | string } } };
  return Number(userLimits?.open_files.soft) || Number.POSITIVE_INFINITY;
}

/** Resolves with the server's URL. `setting` is where the operator can change the address. */
export async function listen(server: Server, address: Address, setting: string): Promise<string> {
  await once(server.listen({ ...address, backlog: BACKLOG }), "listening").catch(({ code }) => {
    throw new Error(`Cannot listen on ${urlOf(address)} (${code}): ${CAUSES[code] ?? "check it"} with ${setting}.`);
  });
  return urlOf({ host: address.host, port: (server.address() as AddressInfo).port });
}

/** Returns the function that drops them all. Node's `closeAllConnections` leaves out upgraded ones. */
export function trackConnections(server: Server): () => void {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  return () => {
    for (const socket of sockets) socket.destroy();
  };
}
