import {
  type Credentials,
  hasInput,
  inPieces,
  joinBytes,
  PIECE_BYTES,
  type RoutedTurn,
  type UpstreamBody,
  upstreamBody,
  upstreamHeaders,
} from "@turnpike/core";
import type { Dispatcher } from "undici";

/** Up to this size, a body is not worth compressing. */
const MAX_PLAIN_BYTES = 16 * 1024;

/** @throws TurnFailure when the turn follows a response that cannot be reached over HTTP. */
export async function buildRequest(
  turn: RoutedTurn,
  credentials: Credentials,
  compress: (body: UpstreamBody) => Promise<Buffer | undefined>,
): Promise<Dispatcher.DispatchOptions> {
  const { account, call } = turn;
  const { baseUrl } = account.route;
  const origin = new URL(baseUrl).origin;
  const headers = upstreamHeaders(turn, credentials, "sse");
  headers.accept = call.streams ? "text/event-stream" : "application/json";
  headers["accept-encoding"] = "identity";
  const path = baseUrl.slice(origin.length) + call.path;
  const request = { origin, path, method: call.method, headers, headersTimeout: 0, bodyTimeout: 0 };
  if (!hasInput(call)) return request;

  let { chunks, byteLength } = upstreamBody(turn, "sse");
  headers["content-type"] = "application/json";
  const compressed = account.zstd && byteLength > MAX_PLAIN_BYTES && (await compress({ chunks, byteLength }));
  if (compressed) {
    [chunks, byteLength] = [[compressed], compressed.length];
    headers["content-encoding"] = "zstd";
  }
  if (byteLength <= PIECE_BYTES) return { body: joinBytes(chunks), ...request };
  // undici takes any iterable, though its types do not say so. It waits for the socket between writes, so it knows
  // when the upload has really ended.
  headers["content-length"] = String(byteLength);
  return { body: inPieces(chunks) as unknown as Buffer, ...request };
}
