import type { OutgoingHttpHeaders } from "node:http";
import type {
  Dialect,
  Flow,
  HeaderMap,
  RenderedFailure,
  ReplyOutput,
  ReplyWriter,
  Translation,
  TurnEvent,
} from "@turnpike/core";
import { Outbox } from "../outbox.js";
import type { TurnSink } from "../turn-run.js";
import type { HttpResponse } from "./messages.js";

const STREAM_HEADERS = {
  "content-type": "text/event-stream; charset=utf-8",
  "cache-control": "no-cache, no-transform",
  // Tells nginx not to hold events back.
  "x-accel-buffering": "no",
};

/**
 * One HTTP reply. It hands a turn's events to the dialect's writer, and sends what that writes.
 * The status and headers go out with the first bytes, so that an early failure can still set the status.
 */
export class HttpReply implements TurnSink, ReplyOutput {
  readonly #response: HttpResponse;
  readonly #requestId: string;
  readonly #dialect: Dialect;
  readonly #headers: OutgoingHttpHeaders;
  readonly #outbox: Outbox;
  /** Cleared when the reply ends. A writer may end the reply while the turn is still running. */
  #writer: ReplyWriter | undefined;
  #status: number | undefined;
  #hasWritten = false;

  constructor(response: HttpResponse, requestId: string, dialect: Dialect, stallMs: () => number) {
    this.#response = response;
    this.#requestId = requestId;
    this.#dialect = dialect;
    this.#headers = { "x-request-id": requestId };
    this.#outbox = new Outbox(response, stallMs);
  }

  get flow(): Flow {
    return this.#outbox.flow;
  }

  get hasBegun(): boolean {
    return this.#status !== undefined;
  }

  get httpStatus(): number | undefined {
    return this.#status;
  }

  get takesHeaders(): boolean {
    return !this.hasBegun;
  }

  /** Call before the turn starts. */
  open(translation: Translation): void {
    this.#writer = translation.reply(this);
  }

  event(event: TurnEvent): boolean {
    this.#hasWritten = false;
    this.#writer?.event(event);
    if (this.#hasWritten) this.#outbox.send();
    return this.#hasWritten;
  }

  finish(terminal: TurnEvent): void {
    this.#writer?.finish(terminal);
  }

  fail(failure: RenderedFailure, responseId: string): void {
    this.#writer?.fail(failure, responseId);
  }

  headers(headers: HeaderMap): void {
    if (!this.hasBegun) Object.assign(this.#headers, headers);
  }

  write(piece: Buffer): void {
    if (!this.hasBegun) this.#begin(200, STREAM_HEADERS);
    this.#hasWritten = true;
    this.#outbox.add(piece);
  }

  end(): void {
    this.#endWith(this.#outbox.take());
  }

  json(body: Buffer, status = 200, headers?: HeaderMap): void {
    this.#begin(status, { ...headers, "content-type": "application/json", "content-length": body.length });
    this.#endWith(body);
  }

  refuse(failure: RenderedFailure): void {
    this.#sendError(failure, this.#dialect.errorBody(failure, this.#requestId));
  }

  failPlainly(failure: RenderedFailure): void {
    this.#sendError(failure, failure.body);
  }

  /** The connection is gone, or has the whole reply. */
  close(): void {
    this.#outbox.close();
  }

  /** A stream that has begun can have no status, so it is broken off. A clean end would pass for a whole answer. */
  #sendError({ status, headers }: RenderedFailure, body: object): void {
    if (this.hasBegun) this.#response.destroy();
    else this.json(Buffer.from(JSON.stringify(body)), status, headers);
  }

  #begin(status: number, headers: OutgoingHttpHeaders): void {
    this.#response.writeHead(status, Object.assign(this.#headers, headers));
    this.#status = status;
  }

  #endWith(last: Buffer): void {
    this.#writer = undefined;
    if (this.#response.destroyed) return;
    this.#response.end(last);
    if (this.#response.writableLength > 0) this.#outbox.expectDrain();
  }
}
