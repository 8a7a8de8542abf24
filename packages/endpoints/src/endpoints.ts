import type { IncomingMessage, ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import type { Client } from "@turnpike/core";
import { fetchAs } from "./fetch.js";
import { declineUpgrade } from "./http/decline-upgrade.js";
import { HttpCall } from "./http/http-call.js";
import { Connections } from "./limits/connections.js";
import type { EndpointOptions } from "./options.js";
import { LoadShedder } from "./overload/load-shedder.js";
import { reportRefusal } from "./report-refusal.js";
import { serveUpgrade } from "./socket/upgrade.js";

export interface EndpointStats {
  /** Open client sockets and running HTTP calls. */
  readonly connections: number;
  readonly runningTurns: number;
  /** The total size of the requests that are being read, waiting or running. */
  readonly inFlightBytes: number;
}

export interface OverloadStatus {
  /** True while new turns are refused because the process cannot keep up. */
  readonly overloaded: boolean;
  /** Turns that wait for a saturated process to start them. */
  readonly queuedTurns: number;
}

export interface Endpoints {
  /** Routes on `request.url` as it is, and answers what it does not know with a JSON 404 or 405. */
  handleRequest(request: IncomingMessage, response: ServerResponse): void;
  /** An offer of any protocol but WebSocket goes back to its server as a plain request. */
  handleUpgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void;
  /** The HTTP routes for a caller in this process, under the same limits and the same drain. */
  fetch(client: Client): typeof fetch;
  /** True from the moment that `close` is called. */
  readonly draining: boolean;
  stats(): EndpointStats;
  overload(): OverloadStatus;
  /**
   * Refuses new turns with 503, closes idle sockets, and gives running turns `timeouts.drainMs` before it fails them.
   * Resolves when no connection is left. The host closes its own server.
   */
  close(): Promise<void>;
}

/**
 * The Responses API over WebSocket and HTTP, in front of a handler.
 *
 * @example
 * const endpoints = createEndpoints({ handler, authenticate });
 * createServer(endpoints.handleRequest).on("upgrade", endpoints.handleUpgrade).listen(8080, "127.0.0.1");
 */
export function createEndpoints(options: EndpointOptions): Endpoints {
  const connections: Connections = new Connections({
    ...options,
    handler: (turn) =>
      connections.options.settings().shedOverload ? shedder.run(options.handler, turn) : options.handler(turn),
  });
  const shedder = new LoadShedder({
    logger: connections.options.logger,
    onRefused: (failure, { id, via, client }) =>
      reportRefusal(connections, failure, { id, via, client, toldBy: via === "http" ? "status" : "frame" }),
  });
  const noteRequestOn = (socket: object): void => {
    shedder.noteRequestOn(socket);
    connections.batcher.noteRequestOn(socket);
  };
  return {
    handleRequest(request, response) {
      noteRequestOn(request.socket);
      void new HttpCall(connections, request, response).serve();
    },
    handleUpgrade(request, socket, head) {
      noteRequestOn(socket);
      if (!declineUpgrade(request, socket, head)) void serveUpgrade(connections, request, socket, head);
    },
    fetch: (client) => fetchAs(client, connections),
    get draining(): boolean {
      return connections.draining;
    },
    stats: () => {
      const { runningTurns, inFlightBytes } = connections;
      return { connections: connections.count, runningTurns, inFlightBytes };
    },
    overload: () => ({ overloaded: shedder.isOverloaded, queuedTurns: shedder.queuedTurns }),
    close: () => connections.drain(),
  };
}
