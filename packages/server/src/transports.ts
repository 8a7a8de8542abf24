import { createNetwork, type Network } from "@turnpike/accounts";
import {
  DEFAULT_LIMITS,
  DEFAULT_TIMEOUTS,
  type Handler,
  hasInput,
  type Limits,
  type RoutedTurn,
  type Timeouts,
} from "@turnpike/core";
import { ensureOwnership } from "@turnpike/policies";
import { sendOverSse } from "@turnpike/transport-sse";
import { SocketCache, sendOverWebSocket } from "@turnpike/transport-ws";
import { Observable } from "rxjs";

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
  const { dispatcherFor, wasSpare } = network;
  return onNetwork(network, sendOverSse({ dispatcherFor, wasSpare, limits }));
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
  const { agentFor, wasSpare } = network;
  return onNetwork(network, sendOverWebSocket({ sockets, agentFor, wasSpare, timeouts, limits }));
}

/** A turn on a cached connection keeps a spare ready too, for its own failover or the next session. */
function onNetwork(network: Network, send: Handler<RoutedTurn>): Handler<RoutedTurn> {
  return ensureOwnership()(
    (turn) =>
      new Observable((subscriber) => {
        if (hasInput(turn.call)) subscriber.add(network.keepSpareFor(turn.account.route));
        send(turn).subscribe(subscriber);
      }),
  );
}

function withDefaults(options: TransportOptions): { network: Network; timeouts: Timeouts; limits: Limits } {
  const timeouts = { ...DEFAULT_TIMEOUTS, ...options.timeouts };
  const { network = createNetwork({ connectTimeoutMs: timeouts.connectMs }) } = options;
  return { network, timeouts, limits: { ...DEFAULT_LIMITS, ...options.limits } };
}
