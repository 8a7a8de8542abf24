import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";
import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";

/** What the endpoints use of an `IncomingMessage`, so that `createFetch` can stand in for one. */
export interface HttpRequest extends Readable {
  readonly method?: string | undefined;
  readonly url?: string | undefined;
  readonly headers: IncomingHttpHeaders;
  readonly socket?: Socket;
  /** False while the client is still sending. */
  readonly complete: boolean;
}

/** What the endpoints use of a `ServerResponse`. */
export interface HttpResponse extends Writable {
  readonly socket?: Socket | null;
  writeHead(status: number, headers: OutgoingHttpHeaders): unknown;
}
