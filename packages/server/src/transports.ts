import { createNetwork, type Network } from "@turnpike/accounts";
import {
  DEFAULT_LIMITS,
  DEFAULT_TIMEOUTS,
  type Handler,
  type Limits,
  type RoutedTurn,
  type Timeouts,
} from "@turnpike/core";
import { ensureOwnership } from "@turnpike/policies";
import { sendOverSse } from "@turnpike/transport-sse";
import { SocketCache, sendOverWebSocket } from "@turnpike/transport-ws";

// A transport's package knows nothing of proxies and CAs. Here each is joined to a network, which applies them.

export interface TransportOptions {
  /** Give one to share its connections, or to close them. Default: one of its own, which keeps no process alive. */
  readonly network?: Network;
  readonly timeouts?: Partial<Timeouts>;
  readonly limits?: Partial<Limits>;
}

/**
 * Sends each turn over HTTP, by its account's proxy and CA. It tries once: retries and timers belong to policies.
 *
 * @example const handler = compose(recoverFirstFrame(), selectAccount(pool), noReplayAfterOutput())(sseTransport());
 */
export function sseTransport(options: TransportOptions = {}): Handler<RoutedTurn> {
  const { network, limits } = withDefaults(options);
  return ensureOwnership()(sendOverSse({ dispatcherFor: network.dispatcherFor, limits }));
}

/**
 * Sends each turn over its session's cached WebSocket or a new one, by its account's proxy and CA. It tries once.
 * Give `sockets` to bound, share or close the cache.
 */
export function webSocketTransport(
  options: TransportOptions & { readonly sockets?: SocketCache } = {},
): Handler<RoutedTurn> {
  const { network, timeouts, limits } = withDefaults(options);
  const { sockets = new SocketCache({ maxSockets: limits.maxSockets }) } = options;
  return ensureOwnership()(sendOverWebSocket({ sockets, agentFor: network.agentFor, timeouts, limits }));
}

function withDefaults(options: TransportOptions): { network: Network; timeouts: Timeouts; limits: Limits } {
  const timeouts = { ...DEFAULT_TIMEOUTS, ...options.timeouts };
  const { network = createNetwork({ connectTimeoutMs: timeouts.connectMs }) } = options;
  return { network, timeouts, limits: { ...DEFAULT_LIMITS, ...options.limits } };
}
