import type { Agent, ClientRequest, IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import {
  classifyHandshake,
  classifyNetworkError,
  type HeaderMap,
  TURN_STATE,
  type TurnFailure,
  toHeaderMap,
} from "@turnpike/core";
import { Observable } from "rxjs";
import { type ClientOptions, WebSocket } from "ws";
import { extensionRefused } from "./socket-failures.js";
import { type SocketTerms, UpstreamSocket } from "./upstream-socket.js";

const MAX_REFUSAL_BYTES = 64 * 1024;
/** ws reads its limits as 32-bit integers. */
const MAX_PAYLOAD_BYTES = 2 ** 31 - 1;
/** ws's own default would refuse a large event from an upstream that sends small fragments. */
const MAX_FRAGMENTS = 256 * 1024;
/** ws reports a close frame only once TCP has ended too, and by default it waits 30 s for that. */
const CLOSE_TIMEOUT_MS = 250;

export interface DialOptions {
  readonly terms: SocketTerms;
  readonly headers: HeaderMap;
  readonly offersDeflate: boolean;
  readonly agent: Agent | undefined;
  /** Is shown the connection before the upgrade is sent on it. */
  readonly onConnection?: (tcp: Socket) => void;
  /** For the connection and the upgrade together. */
  readonly timeoutMs: number;
}

export interface Dialled {
  readonly socket: UpstreamSocket;
  /** The upgrade response's headers, less the turn state, which Codex does not read from a handshake. */
  readonly headers: HeaderMap;
}

/** Opens one socket, and emits it before any of its frames is read. Unsubscribing before that aborts the dial. */
export function dial(options: DialOptions): Observable<Dialled> {
  return new Observable((subscriber) => {
    const { ws, request } = startUpgrade(options);
    let phase: "connect" | "handshake" = "connect";
    let upgrade: IncomingMessage | undefined;
    let classifyRefusal: (() => TurnFailure) | undefined;
    let isOpen = false;
    const fail = (error?: unknown): void => subscriber.error(classifyRefusal?.() ?? classifyNetworkError(error, phase));
    // Timers run before reads, so after a stall of the process the answer may be here and not yet read.
    const timer = setTimeout(() => setImmediate(fail, { code: "ETIMEDOUT" }), options.timeoutMs);

    request.once("socket", (tcp) => {
      options.onConnection?.(tcp);
      whenConnected(tcp, () => {
        phase = "handshake";
      });
    });
    ws.on("unexpected-response", (_request, response) => {
      const status = response.statusCode as number;
      let body = "";
      // The status stands even when the body is endless, stalls or is cut short.
      classifyRefusal = () => classifyHandshake(status, toHeaderMap(response.headers), body);
      response.setEncoding("utf8").on("error", fail).on("close", fail);
      response.on("data", (text) => {
        body += text;
        if (body.length >= MAX_REFUSAL_BYTES) fail();
      });
    });
    ws.on("upgrade", (response) => {
      upgrade = response;
    });
    ws.on("error", (error) => {
      // ws gives these errors no code.
      if (upgrade && /extension/i.test(error.message)) subscriber.error(extensionRefused(error));
      else fail(error);
    });
    ws.on("open", () => {
      isOpen = true;
      // These listeners would keep the first turn's request in memory for as long as the socket lives.
      ws.removeAllListeners();
      const { socket: tcp, headers: all } = upgrade as IncomingMessage;
      const { [TURN_STATE]: _dropped, ...headers } = toHeaderMap(all);
      subscriber.next({ socket: new UpstreamSocket(ws, tcp, options.terms, headers), headers });
      subscriber.complete();
    });

    return () => {
      clearTimeout(timer);
      if (!isOpen) ws.terminate();
    };
  });
}

/** A TLS socket keeps its options for life, so `finishRequest` must not be a closure that reaches the turn. */
const startedRequests = new WeakMap<WebSocket, ClientRequest>();

function finishRequest(request: ClientRequest, ws: WebSocket): void {
  startedRequests.set(ws, request.end());
}

function startUpgrade({ terms, headers, offersDeflate, agent }: DialOptions): {
  ws: WebSocket;
  request: ClientRequest;
} {
  const ws = new WebSocket(terms.route.baseUrl + terms.path, {
    agent,
    headers,
    finishRequest,
    followRedirects: false,
    perMessageDeflate: offersDeflate,
    maxPayload: Math.min(terms.maxEventBytes, MAX_PAYLOAD_BYTES),
    maxFragments: MAX_FRAGMENTS,
    closeTimeout: CLOSE_TIMEOUT_MS,
  } as ClientOptions);
  const request = startedRequests.get(ws) as ClientRequest;
  startedRequests.delete(ws);
  return { ws, request };
}

/** Calls back once TCP, any proxy tunnel and any TLS are up. */
function whenConnected(tcp: Socket, connected: () => void): void {
  // An agent may hand over a socket that is connected already.
  const isSecuring = tcp instanceof TLSSocket && !tcp.authorized && !tcp.authorizationError;
  if (isSecuring || tcp.connecting) tcp.once(isSecuring ? "secureConnect" : "connect", connected);
  else connected();
}
