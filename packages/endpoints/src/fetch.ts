import type { OutgoingHttpHeaders } from "node:http";
import { addAbortSignal, PassThrough, Readable } from "node:stream";
import { type Client, toHeaderMap } from "@turnpike/core";
import { HttpCall } from "./http/http-call.js";
import type { HttpRequest } from "./http/messages.js";
import { Connections } from "./limits/connections.js";
import type { EndpointOptions } from "./options.js";

export interface FetchOptions extends Omit<EndpointOptions, "authenticate"> {
  /** Whom every turn is from. The request's own key is not looked at. */
  readonly client: Client;
}

/**
 * A `fetch` that runs each request through a handler of your own in this process, exactly as the HTTP endpoints would.
 * It opens no connection, and ignores the URL's host. A gateway has its own: `gateway.fetch(client)`.
 *
 * @example new OpenAI({ apiKey: "unused", fetch: createFetch({ handler, client: { id: "app" } }) })
 */
export function createFetch({ client, ...options }: FetchOptions): typeof fetch {
  return fetchAs(client, new Connections({ ...options, authenticate: () => client }));
}

export function fetchAs(client: Client, connections: Connections): typeof fetch {
  return async (input, init) => {
    const request = new Request(input, init);
    // A Request's own signal stops following the caller's once the Request is collected.
    const signal = init?.signal ?? request.signal;
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const body = addAbortSignal(signal, new PassThrough());
      body.on("error", (error) => reject(signal.reason ?? error));
      const writeHead = (status: number, headers: OutgoingHttpHeaders): void =>
        resolve(new Response(toWebStream(body), { status, headers: toHeaderMap(headers) }));
      void new HttpCall(connections, toHttpRequest(request), Object.assign(body, { writeHead })).serve(client);
    });
  };
}

function toHttpRequest({ url, method, headers: given, body }: Request): HttpRequest {
  const { pathname, search } = new URL(url);
  // No browser is involved, and nothing holds the body to a length that the caller states.
  const { origin: _origin, "content-length": _length, ...headers } = Object.fromEntries(given);
  const bytes = Readable.from(body ?? [], { objectMode: false });
  // The reader of the body learns of an error from the close that follows it.
  bytes.on("error", () => {});
  return Object.assign(bytes, { method, url: pathname + search, headers, complete: true });
}

/** Node 20's `Readable.toWeb` reads ahead without bound, and throws when it is cancelled in mid-stream. */
function toWebStream(source: Readable): ReadableStream<Uint8Array> {
  const chunks = source[Symbol.asyncIterator]();
  return new ReadableStream({
    pull: async (controller) => {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => void source.destroy(),
  });
}
