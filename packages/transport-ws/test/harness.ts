import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import {
  type Account,
  createTurn,
  DEFAULT_LIMITS,
  DEFAULT_TIMEOUTS,
  type RoutedTurn,
  type TurnEvent,
  type TurnFailure,
  TurnRequest,
} from "@turnpike/core";
import { type MockUpstreamOptions, startMockUpstream, waitFor } from "@turnpike/testkit";
import { ReplaySubject } from "rxjs";
import { onTestFinished } from "vitest";
import { type ServerOptions, type WebSocket, WebSocketServer } from "ws";
import {
  SocketCache,
  type SocketCacheOptions,
  sendOverWebSocket,
  type WebSocketTransportOptions,
} from "../src/index.js";

export const MIB = 1024 * 1024;
export const CREATED = '{"type":"response.created","response":{"id":"r1"}}';
export const COMPLETED = '{"type":"response.completed","response":{"id":"r1"}}';

interface Options {
  cache?: SocketCacheOptions;
  timeouts?: Partial<WebSocketTransportOptions["timeouts"]>;
  limits?: Partial<WebSocketTransportOptions["limits"]>;
  agentFor?: WebSocketTransportOptions["agentFor"];
}

/** A transport and one account at `baseUrl`, closed when the test ends. */
export function transportTo(baseUrl: string, { cache, timeouts, limits, agentFor = () => undefined }: Options = {}) {
  const sockets = new SocketCache(cache);
  onTestFinished(() => sockets.close());
  const handler = sendOverWebSocket({
    sockets,
    agentFor,
    timeouts: { ...DEFAULT_TIMEOUTS, ...timeouts },
    limits: { ...DEFAULT_LIMITS, ...limits },
  });
  const account: Account = {
    id: "a",
    kind: "openai",
    route: { key: baseUrl, baseUrl },
    priority: 0,
    transport: "websocket",
    maxConcurrent: Infinity,
    disabled: false,
    stores: false,
    zstd: false,
    credentials: async () => ({ headers: { authorization: "Bearer sk-mock-a" }, fingerprint: "first" }),
    renew: async () => false,
    prepare: (request) => request,
  };

  function start(body: object = {}, changes: Partial<RoutedTurn> = {}, onEvent?: (event: TurnEvent) => void) {
    const controls = new ReplaySubject<TurnRequest>();
    const request = TurnRequest.of({ model: "mock-model", store: false, input: "Hi", ...body });
    const base = createTurn({ request, client: { id: "c" }, connectionId: "s", controls });
    const turn: RoutedTurn = { ...base, account, ...changes };
    const attempt = turn.record.beginAttempt(account.id);
    const events: TurnEvent[] = [];
    let cancel = () => {};
    const ended = new Promise<TurnFailure | undefined>((resolve) => {
      const next = (event: TurnEvent) => {
        events.push(event);
        onEvent?.(event);
      };
      const subscription = handler(turn).subscribe({ next, error: resolve, complete: () => resolve(undefined) });
      cancel = () => subscription.unsubscribe();
    });
    return {
      turn,
      attempt,
      events,
      /** Resolves with the failure, if there is one. */
      ended,
      cancel,
      types: () => events.map(({ type }) => type),
      until: (type: string) => waitFor(() => events.find((event) => event.type === type)),
      control: (frame: Record<string, unknown>) => controls.next(TurnRequest.of(frame)),
    };
  }

  /** Runs a turn that must not fail. */
  async function run(...args: Parameters<typeof start>) {
    const running = start(...args);
    const failure = await running.ended;
    if (failure) throw failure;
    return running;
  }

  return { sockets, handler, account, start, run };
}

export async function withMock(mockOptions: MockUpstreamOptions = {}, options: Options = {}) {
  const mock = await startMockUpstream(mockOptions);
  onTestFinished(() => mock.close());
  const a = mock.account("a");
  return { mock, a, ...transportTo(a.baseUrl, options) };
}

/** For what the mock cannot do: a server that hands over each upgrade's bare connection. Resolves with its base URL. */
export async function rawUpstream(onUpgrade: (tcp: Socket, request: IncomingMessage) => void): Promise<string> {
  const server = createServer().on("upgrade", (request, tcp) => {
    tcp.on("error", () => {});
    onUpgrade(tcp as Socket, request);
  });
  const connections: Socket[] = [];
  server.on("connection", (tcp) => connections.push(tcp));
  onTestFinished(() => {
    server.close();
    for (const tcp of connections) tcp.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
}

/** A stock ws server. */
export function wsUpstream(
  onMessage: (ws: WebSocket, message: Buffer, tcp: Socket) => void,
  perMessageDeflate: boolean | object = false,
  options: ServerOptions = {},
): Promise<string> {
  const server = new WebSocketServer({ noServer: true, perMessageDeflate, ...options });
  return rawUpstream((tcp, request) =>
    server.handleUpgrade(request, tcp, Buffer.alloc(0), (ws) => {
      ws.on("error", () => {}).on("message", (message) => onMessage(ws, message as Buffer, tcp));
    }),
  );
}

export function digest(bytes: Buffer | undefined): string | undefined {
  return bytes && createHash("sha256").update(bytes).digest("hex");
}
