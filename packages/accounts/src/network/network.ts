import { Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { createRequire } from "node:module";
import { isIPv6 } from "node:net";
import { DEFAULT_TIMEOUTS, type Route } from "@turnpike/core";
import type * as Undici from "undici";
import { Connector } from "./connector.js";
import { type SpareConnection, wasSpare } from "./spare-connection.js";

type Connected = Undici.buildConnector.Callback;

export interface NetworkOptions {
  /** For each step of making a connection: TCP with TLS, and a proxy's tunnel. Default: as `timeouts.connect`. */
  readonly connectTimeoutMs?: number;
}

/** Connections to upstreams. Keep one across reloads, so that kept-alive connections outlive them. */
export interface Network {
  /** For a WebSocket. */
  agentFor(route: Route): HttpAgent;
  dispatcherFor(route: Route): Undici.Dispatcher;
  /** Keeps a spare connection ready for the route, until half a minute after the returned function is called. */
  keepSpareFor(route: Route): (() => void) | undefined;
  /** Whether the connection was a spare, which the upstream may have dropped while it lay unused. */
  wasSpare(socket: object): boolean;
  /** Has `close` wait for work that must not be cut short, such as spending a refresh token and saving the new one. */
  keepOpenFor<Result>(work: Promise<Result>): Promise<Result>;
  /** Drops every spare and every HTTP connection, running calls included. */
  close(): Promise<void>;
}

/** Longer than most tool calls, and shorter than the minute after which many load balancers drop a connection. */
const KEEP_ALIVE_MS = 50_000;

/** Loading undici is a large part of start-up, and a gateway that only uses sockets never needs it. */
function loadUndici(): typeof Undici {
  return createRequire(import.meta.url)("undici");
}

/** WebSockets and HTTP calls connect through one function, so a proxy or a CA cannot apply to only one of them. */
export function createNetwork({ connectTimeoutMs = DEFAULT_TIMEOUTS.connectMs }: NetworkOptions = {}): Network {
  const connectors = perRoute((route) => new Connector(route, connectTimeoutMs));
  const agents = perRoute((route) => agentOn(connectors.get(route), new URL(route.baseUrl).protocol));
  const dispatchers = perRoute(
    (route) =>
      new (loadUndici().Agent)({
        connect: ({ protocol, host }, done) => connectors.get(route).connect(new URL(`${protocol}//${host}`), done),
        keepAliveTimeout: KEEP_ALIVE_MS,
      }),
  );
  const spares = new WeakMap<Route, SpareConnection | undefined>();
  const awaited = new Set<Promise<unknown>>();
  return {
    agentFor: agents.get,
    dispatcherFor: dispatchers.get,
    keepSpareFor: (route) => {
      if (!spares.has(route)) spares.set(route, connectors.get(route).spareFor(route));
      return spares.get(route)?.use();
    },
    wasSpare,
    keepOpenFor: (work) => {
      awaited.add(work);
      return work.finally(() => awaited.delete(work));
    },
    close: async () => {
      for (const connector of connectors.all()) connector.closeSpares();
      await Promise.allSettled(awaited);
      await Promise.all(dispatchers.all().map((dispatcher) => dispatcher.destroy()));
    },
  };
}

function agentOn(connector: Connector, protocol: string): HttpAgent {
  const createConnection = ({ host, port }: { host: string; port: number | string }, done: Connected): void =>
    connector.connect(new URL(`${protocol}//${isIPv6(host) ? `[${host}]` : host}:${port}`), done);
  return Object.assign(protocol === "https:" ? new HttpsAgent() : new HttpAgent(), { createConnection });
}

/** Routes that are alike share a value, though a reload makes new route objects. */
function perRoute<Value>(create: (route: Route) => Value): { get(route: Route): Value; all(): Value[] } {
  const byIdentity = new WeakMap<Route, Value>();
  const byContent = new Map<string, Value>();
  const find = (route: Route): Value => {
    const key = JSON.stringify([new URL(route.baseUrl).protocol, route.proxy, route.ca]);
    const value = byContent.get(key) ?? create(route);
    byContent.set(key, value);
    byIdentity.set(route, value);
    return value;
  };
  return { get: (route) => byIdentity.get(route) ?? find(route), all: () => [...byContent.values()] };
}
