import type { Agent } from "node:http";
import {
  asFailure,
  type Credentials,
  type Handler,
  type Limits,
  type Route,
  type RoutedTurn,
  socketKeyOf,
  type Timeouts,
  TurnEvent,
  upstreamBody,
  upstreamHeaders,
} from "@turnpike/core";
import { Observable, type Subscriber } from "rxjs";
import { dial } from "./dial.js";
import { Exchange } from "./exchange.js";
import { PendingSteering } from "./pending-steering.js";
import type { SocketCache } from "./socket-cache.js";
import { tooLarge } from "./socket-failures.js";
import type { SocketTerms, UpstreamSocket } from "./upstream-socket.js";

export interface WebSocketTransportOptions {
  readonly sockets: SocketCache;
  /** The agent that applies a route's proxy and CA. Without one, the connection is direct. */
  readonly agentFor: (route: Route) => Agent | undefined;
  /** Whether the agent had opened this connection ahead of need. */
  readonly wasSpare?: (socket: object) => boolean;
  readonly timeouts: Timeouts;
  readonly limits: Limits;
  /** Stands in for the network, as in the simulation. */
  readonly dial?: typeof dial;
}

/**
 * Sends each turn over an upstream WebSocket: the session's cached one, or a new one. It tries once, and passes on
 * `error` and `response.failed` as events. Retries, fallback and the timers between events belong to policies.
 */
export function sendOverWebSocket(options: WebSocketTransportOptions): Handler<RoutedTurn> {
  return (turn) =>
    new Observable((subscriber) => {
      turn.record.note({ transport: "websocket" });
      if (turn.adopts) return adopt(turn, subscriber, options);
      turn.account
        .credentials()
        .then((credentials) => subscriber.closed || send(turn, credentials, subscriber, options))
        .catch((error) => subscriber.error(asFailure(error)));
    });
}

function send(
  turn: RoutedTurn,
  credentials: Credentials,
  subscriber: Subscriber<TurnEvent>,
  { sockets, agentFor, wasSpare, timeouts, limits, dial: open = dial }: WebSocketTransportOptions,
): void {
  const { account, record, offersDeflate = false } = turn;
  const { route } = account;
  const { fingerprint } = credentials;
  const terms: SocketTerms = {
    route,
    path: turn.call.path,
    fingerprint,
    pingMs: timeouts.pingMs,
    maxEventBytes: limits.maxMessageBytes,
  };
  const checkout = sockets.checkOut(`${socketKeyOf(turn)}\n${account.id}`, terms);
  // Until the request is on its way, however the turn ends, the socket is as good as it was.
  let isSent = false;
  subscriber.add(() => isSent || checkout.release());

  const cached = checkout.socket;
  record.note({
    socket: cached ? "reused" : "new",
    deflate: cached?.deflates ?? offersDeflate,
    credentials: fingerprint,
  });
  const body = upstreamBody(turn, "websocket", cached?.lastResponseId);
  if (body.byteLength >= (turn.refusedBytes ?? Number.POSITIVE_INFINITY))
    throw tooLarge(body.byteLength, turn.refusedBytes);

  const sendOn = (socket: UpstreamSocket): void => {
    if (subscriber.closed) return;
    record.note({ connectedAt: record.now() });
    isSent = body.byteLength <= socket.maxRequestBytes;
    if (isSent) new Exchange(turn, subscriber, checkout, socket, timeouts).send(body);
    else subscriber.error(tooLarge(body.byteLength, socket.maxRequestBytes + 1));
  };
  if (cached) {
    if (cached.lastingHeaders) subscriber.next(TurnEvent.ofHeaders(cached.lastingHeaders));
    sendOn(cached);
    return;
  }

  const headers = upstreamHeaders(turn, credentials, "websocket");
  const dialling = open({
    terms,
    headers,
    offersDeflate,
    agent: agentFor(route),
    timeoutMs: timeouts.connectMs,
    onConnection: (tcp) => record.note({ wasSpare: wasSpare?.(tcp) }),
  });
  subscriber.add(
    dialling.subscribe({
      next: ({ socket, headers }) => {
        checkout.socket = socket;
        record.note({ deflate: socket.deflates, upstreamRequestId: headers["x-request-id"] });
        subscriber.next(TurnEvent.ofHeaders(headers));
        sendOn(socket);
      },
      error: (error) => subscriber.error(asFailure(error)),
    }),
  );
}

function adopt(turn: RoutedTurn, subscriber: Subscriber<TurnEvent>, { timeouts }: WebSocketTransportOptions): void {
  turn.record.note({ socket: "adopted" });
  const { checkout, socket, inputs, replay } = PendingSteering.handOver(turn.adopts);
  turn.record.note({ deflate: socket.deflates, credentials: socket.terms.fingerprint });
  new Exchange(turn, subscriber, checkout, socket, timeouts, inputs).endUpload();
  replay();
}
