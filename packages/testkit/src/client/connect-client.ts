import { DEFAULT_MODEL } from "../mock/settings.js";
import { openHttpLink } from "./http-link.js";
import { isRaw, type Link, type Payload } from "./link.js";
import type { TurnResult } from "./running-turn.js";
import { openSocketLink } from "./socket-link.js";

/** The three client forms: a WebSocket, a streaming POST and a plain POST. */
export type Via = "websocket" | "sse" | "json";

export interface ClientOptions {
  /** A base URL such as `http://127.0.0.1:8080/v1`, or the full one that ends in `/responses`. */
  url: string;
  /** Sent as a Bearer token. */
  key?: string;
  via: Via;
  headers?: Record<string, string>;
  /** Offers permessage-deflate. Default: false. */
  deflate?: boolean;
  /** A CA to trust, such as `TEST_CA`. */
  ca?: string;
}

export interface TestClient extends Link {
  /** Sends a request and resolves when it has ended, well or not. `model` defaults to `mock-model`. */
  turn(body: Payload, headers?: Record<string, string>): Promise<TurnResult>;
}

/**
 * Connects to a gateway or a mock. A refused handshake does not throw: like an HTTP error, it is each turn's result.
 *
 * @example
 * const client = await connectClient({ url: a.baseUrl, key: a.apiKey, via: "websocket" });
 * const { text, responseId } = await client.turn({ input: "hi" });
 * client.close();
 */
export async function connectClient({
  url,
  key,
  via,
  headers,
  deflate = false,
  ca,
}: ClientOptions): Promise<TestClient> {
  const target = {
    url: /\/responses\b/.test(url) ? url : `${url}/responses`,
    headers: { ...(key === undefined ? {} : { authorization: `Bearer ${key}` }), ...headers },
    ca,
  };
  const link = via === "websocket" ? await openSocketLink(target, deflate) : openHttpLink(target, via === "sse");
  const start: Link["start"] = (body, turnHeaders) =>
    link.start(isRaw(body) ? body : { model: DEFAULT_MODEL, ...body }, turnHeaders);
  return { ...link, start, turn: (body, turnHeaders) => start(body, turnHeaders).result };
}

/** A client's `via` with an account's `transport`. */
export interface Pair {
  readonly client: "websocket" | "sse";
  readonly upstream: "websocket" | "sse";
}

/**
 * The four client and upstream pairs that a gateway serves.
 *
 * @example describe.each(PAIRS)("$client client, $upstream upstream", ({ client, upstream }) => {});
 */
export const PAIRS: readonly Pair[] = [
  { client: "websocket", upstream: "websocket" },
  { client: "websocket", upstream: "sse" },
  { client: "sse", upstream: "websocket" },
  { client: "sse", upstream: "sse" },
];
