import { Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { createRequire } from "node:module";
import type { Duplex } from "node:stream";
import { DEFAULT_TIMEOUTS, type Route } from "@turnpike/core";
import type * as Undici from "undici";
import { trusting } from "./private-ca.js";
import { throughProxy } from "./tunnel.js";

export interface NetworkOptions {
  /** For each step of making a connection: TCP with TLS, and a proxy's tunnel. Default: as `timeouts.connect`. */
  readonly connectTimeoutMs?: number;
}

/** Connections to upstreams. Keep one across reloads, so that kept-alive connections outlive them. */
export interface Network {
  /** For a WebSocket. */
  agentFor(route: Route): HttpAgent;
  dispatcherFor(route: Route): Undici.Dispatcher;
  /** Has `close` wait for work that must not be cut short, such as spending a refresh token and saving the new one. */
  keepOpenFor<Result>(work: Promise<Result>): Promise<Result>;
  /** Drops every HTTP connection, running calls included. */
  close(): Promise<void>;
}

/** Longer than most tool calls, and shorter than the minute after which many load balancers drop a connection. */
const KEEP_ALIVE_MS = 50_000;
/** Node gives up on one address of a host after 250 ms, which is less than the round trip to a far upstream. */
const ADDRESS_ATTEMPT_MS = 2000;

/** Loading undici is a large part of start-up, and a gateway that only uses sockets never needs it. */
function loadUndici(): typeof Undici {
  return createRequire(import.meta.url)("undici");
}

/** WebSockets and HTTP calls connect through one function, so a proxy or a CA cannot apply to only one of them. */
export function createNetwork({ connectTimeoutMs = DEFAULT_TIMEOUTS.connectMs }: NetworkOptions = {}): Network {
  // A short timeout must still leave time for the next address.
  const tcp = { autoSelectFamilyAttemptTimeout: Math.min(ADDRESS_ATTEMPT_MS, Math.ceil(connectTimeoutMs / 3)) };
  const connectors = perRoute(({ proxy, ca }) => {
    const secureContext = ca === undefined ? undefined : trusting(ca);
    const direct = loadUndici().buildConnector({ ...tcp, timeout: connectTimeoutMs, secureContext });
    return proxy === undefined ? direct : throughProxy(new URL(proxy), direct, connectTimeoutMs);
  });
  const agents = perRoute((route) => {
    const { protocol } = new URL(route.baseUrl);
    const agent = protocol === "https:" ? new HttpsAgent(tcp) : new HttpAgent(tcp);
    const needsConnector = route.proxy !== undefined || route.ca !== undefined;
    return needsConnector ? connectingWith(agent, connectors.get(route), protocol) : agent;
  });
  const dispatchers = perRoute(
    (route) => new (loadUndici().Agent)({ connect: connectors.get(route), keepAliveTimeout: KEEP_ALIVE_MS }),
  );
  const awaited = new Set<Promise<unknown>>();
  return {
    agentFor: agents.get,
    dispatcherFor: dispatchers.get,
    keepOpenFor: (work) => {
      awaited.add(work);
      return work.finally(() => awaited.delete(work));
    },
    close: async () => {
      await Promise.allSettled(awaited);
      await Promise.all(dispatchers.all().map((dispatcher) => dispatcher.destroy()));
    },
  };
}

function connectingWith(agent: HttpAgent, connect: Undici.buildConnector.connector, protocol: string): HttpAgent {
  const createConnection = (
    { host, port }: { host: string; port: number | string },
    done: (error: Error | null, socket: Duplex | null) => void,
  ): void => void connect({ protocol, host, hostname: host, port: String(port) }, done);
  return Object.assign(agent, { createConnection });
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
