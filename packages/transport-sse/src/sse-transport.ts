import { asFailure, type Handler, type Limits, type Route, type RoutedTurn, type TurnEvent } from "@turnpike/core";
import { Observable } from "rxjs";
import type { Dispatcher } from "undici";
import { noteConnection } from "./connection-reuse.js";
import { Exchange } from "./exchange.js";
import { buildRequest } from "./http-request.js";
import { Compressor } from "./zstd.js";

export interface SseTransportOptions {
  readonly dispatcherFor: (route: Route) => Dispatcher;
  /** Whether the dispatcher had opened this connection ahead of need. */
  readonly wasSpare?: (socket: object) => boolean;
  readonly limits: Limits;
}

/**
 * Sends a turn over HTTP, whatever its call. It emits `TurnEvent.uploaded`, the response headers, and then each event
 * up to the first terminal one, or the one reply of a call that does not stream.
 *
 * It never retries and has no timeout of its own. An `error` or `response.failed` event is emitted like any other,
 * and a stream that ends cleanly without a terminal event just completes: policies judge both.
 */
export function sendOverSse({ dispatcherFor, wasSpare, limits }: SseTransportOptions): Handler<RoutedTurn> {
  const compressor = new Compressor(limits.maxInFlightBytes / 4);
  return (turn) =>
    new Observable<TurnEvent>((subscriber) => {
      const send = async (): Promise<void> => {
        turn.record.note({ transport: "sse" });
        const credentials = await turn.account.credentials();
        if (subscriber.closed) return;
        turn.record.note({ credentials: credentials.fingerprint });
        const request = await buildRequest(turn, credentials, (body) => compressor.compress(body, subscriber));
        if (subscriber.closed) return;
        const onConnection = (socket: object): void => noteConnection(turn.record, socket, wasSpare?.(socket));
        const exchange = new Exchange(turn, subscriber, limits.maxMessageBytes, onConnection);
        dispatcherFor(turn.account.route).dispatch(request, exchange);
      };
      send().catch((error: unknown) => subscriber.error(asFailure(error)));
    });
}
