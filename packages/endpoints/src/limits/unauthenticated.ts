import type { Server } from "node:net";
import type { Duplex } from "node:stream";

/** For each connection under a bound, the connections that it shares the bound with, oldest first. */
const bounds = new WeakMap<Duplex, Set<Duplex>>();

/**
 * Keeps at most `max` connections that have shown no client key. The oldest makes way for a new one, since to refuse
 * the new one would lock keyed clients out.
 */
export function limitUnauthenticated(server: Server, max: number): void {
  const waiting = new Set<Duplex>();
  server.on("connection", (socket) => {
    // A connection whose upgrade was declined comes a second time.
    if (bounds.has(socket)) return;
    bounds.set(socket, waiting.add(socket));
    socket.once("close", () => waiting.delete(socket));
    if (waiting.size <= max) return;
    const [oldest = socket] = waiting;
    waiting.delete(oldest.destroy());
  });
}

/** Takes a connection out of that bound for the rest of its life. */
export function noteAuthenticated(socket: Duplex | undefined): void {
  if (socket) bounds.get(socket)?.delete(socket);
}
