import { classifyNetworkError, classifyResponse, type HeaderMap, type Route, toHeaderMap } from "@turnpike/core";
import type { Network } from "./network.js";

export interface JsonCall {
  readonly url: string;
  readonly headers?: HeaderMap;
  /** Makes the call a POST. */
  readonly body?: object;
  readonly signal?: AbortSignal;
}

const TIMEOUT_MS = 20_000;
const MAX_REPLY_BYTES = 1024 * 1024;

/**
 * One of the gateway's own small calls. It resolves to `undefined` for a success that is not JSON.
 * @throws TurnFailure for a network error or any status but a success.
 */
export async function callJson(network: Network, route: Route, call: JsonCall): Promise<unknown> {
  const { status, headers, text } = await exchange(network, route, call).catch((error: unknown) => {
    throw classifyNetworkError(error, "connect");
  });
  if (status >= 300) throw classifyResponse(status, headers, text);
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

async function exchange(
  network: Network,
  route: Route,
  { url, headers, body, signal }: JsonCall,
): Promise<{ status: number; headers: HeaderMap; text: string }> {
  const { origin, pathname, search } = new URL(url);
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const reply = await network.dispatcherFor(route).request({
    origin,
    path: pathname + search,
    method: body ? "POST" : "GET",
    headers: {
      accept: "application/json",
      "user-agent": "turnpike",
      ...(body && { "content-type": "application/json" }),
      ...headers,
    },
    body: body && JSON.stringify(body),
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  });
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of reply.body) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_REPLY_BYTES) break;
  }
  return { status: reply.statusCode, headers: toHeaderMap(reply.headers), text: String(Buffer.concat(chunks)) };
}
