import type { IncomingHttpHeaders } from "node:http";
import type { RenderedFailure } from "../failure/render.js";
import type { HeaderMap } from "../responses/headers.js";
import type { Call } from "../turn/call.js";
import type { TurnEvent } from "../turn/turn-event.js";
import type { TurnRequest } from "../turn/turn-request.js";

/** The name of the gateway's own dialect. */
export const RESPONSES = "responses";

/**
 * An HTTP API that clients speak, as a translation at the edge: its request becomes a Responses turn, and that turn's
 * events become its reply. It keeps nothing between requests.
 */
export interface Dialect {
  /** Turns and their summaries carry it as `dialect`. */
  readonly name: string;
  /**
   * Claims a request by naming the Responses path that does the same job, such as `/responses` for `/chat/completions`.
   * Both paths are without `/v1` and without a query. `undefined` leaves the request to the next dialect.
   */
  route(path: string, headers: IncomingHttpHeaders): string | undefined;
  /** @throws TurnFailure (400) for a request that is malformed, or that asks for what Responses cannot do. */
  translate(request: DialectRequest): Translation | Promise<Translation>;
  /** The JSON body of a failed reply. Its status and headers are the same in every dialect. */
  errorBody(failure: RenderedFailure, requestId: string): object;
}

export interface DialectRequest {
  /** The request id that the client is told. */
  readonly id: string;
  /** What the path from `route` stands for. */
  readonly call: Call;
  readonly headers: IncomingHttpHeaders;
  /** Decompressed, but not checked. A call that takes no body has `{}`. */
  readonly body: Buffer;
  readonly maxJsonDepth: number;
}

export interface Translation {
  /** In Responses form. */
  readonly request: TurnRequest;
  /** Default: the call that was routed. */
  readonly call?: Call;
  /** Laid over the client's own headers, such as `session-id` and `thread-id`. */
  readonly headers?: HeaderMap;
  /** The client's fields that were left out. Each attempt in the turn's record names them. */
  readonly droppedFields?: readonly string[];
  /**
   * Called once, before the turn starts. It is kept until the turn ends, so it should not hold on to the client's body:
   * `limits.maxInFlight` counts the larger of that and `request`, not both.
   */
  reply(output: ReplyOutput): ReplyWriter;
}

/** Writes one turn's reply. It gets any number of events, then `finish` or `fail`, unless it ends the reply sooner. */
export interface ReplyWriter {
  /** Takes each event but the last. While it writes nothing, it is given a `keepalive` event from time to time. */
  event(event: TurnEvent): void;
  /** Takes a terminal event that is no failure. If it throws, `fail` is called. */
  finish(terminal: TurnEvent): void;
  /** `responseId` is that of the last `response.created`, or else the turn's own id. */
  fail(failure: RenderedFailure, responseId: string): void;
}

/** The HTTP reply: a stream (`write`, then `end`), or one of `json` and `refuse`. To end it early cancels the turn. */
export interface ReplyOutput {
  /** True once the head has gone out. Until then a failure can have its status. */
  readonly hasBegun: boolean;
  /** Adds headers to a reply that has not begun. */
  headers(headers: HeaderMap): void;
  /** Adds bytes to the event stream, after a 200 head if they are the first. They are not copied at once. */
  write(piece: Buffer): void;
  end(): void;
  /** Sends a whole reply with status 200. */
  json(body: Buffer): void;
  /** Sends the failure's status and headers, with the dialect's `errorBody`. A stream that has begun is broken off. */
  refuse(failure: RenderedFailure): void;
}
