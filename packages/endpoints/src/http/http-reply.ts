import type { OutgoingHttpHeaders } from "node:http";
import { classifyEvent, type Flow, type HeaderMap, REPLY, type RenderedFailure, type TurnEvent } from "@turnpike/core";
import { Outbox } from "../outbox.js";
import type { TurnSink } from "../turn-run.js";
import type { HttpResponse } from "./messages.js";
import { addSse } from "./sse.js";

const STREAM_HEADERS = {
  "content-type": "text/event-stream; charset=utf-8",
  "cache-control": "no-cache, no-transform",
  // Tells nginx not to hold events back.
  "x-accel-buffering": "no",
};

/** One HTTP reply, as events or as JSON. Its head waits for the first event, so that an early failure has a status. */
export class HttpReply implements TurnSink {
  /** Whether the client asked for events. */
  streams = false;
  readonly #response: HttpResponse;
  readonly #headers: OutgoingHttpHeaders;
  readonly #outbox: Outbox;
  #begun = false;

  constructor(response: HttpResponse, headers: OutgoingHttpHeaders, stallMs: () => number) {
    this.#response = response;
    this.#headers = headers;
    this.#outbox = new Outbox(response, stallMs);
  }

  get flow(): Flow {
    return this.#outbox.flow;
  }

  get takesHeaders(): boolean {
    return !this.#begun;
  }

  headers(headers: HeaderMap): void {
    if (!this.#begun) Object.assign(this.#headers, headers);
  }

  event(event: TurnEvent): void {
    if (!this.streams) return;
    this.#add(event);
    this.#outbox.send();
  }

  /** @throws TurnFailure when the event holds no response to give. */
  finish(terminal: TurnEvent): void {
    if (terminal.type === REPLY && !this.#begun) this.#json(200, terminal.bytes);
    else if (terminal.type === REPLY || terminal.type === "error") throw classifyEvent(terminal);
    else if (this.streams) this.#endStream(terminal);
    else this.#json(200, responseOf(terminal));
  }

  fail(failure: RenderedFailure, responseId: string): void {
    if (this.#begun) this.#endStream(failure.streamEnd(responseId));
    else this.#json(failure.status, Buffer.from(JSON.stringify(failure.body)), failure.headers);
  }

  /** The connection is gone, or has the whole reply. */
  close(): void {
    this.#outbox.close();
  }

  #add(event: TurnEvent): void {
    if (!this.#begun) this.#begin(200, STREAM_HEADERS);
    addSse(this.#outbox, event);
  }

  #endStream(terminal: TurnEvent): void {
    this.#add(terminal);
    this.#end(this.#outbox.take());
  }

  #json(status: number, body: Buffer, headers?: HeaderMap): void {
    this.#begin(status, { ...headers, "content-type": "application/json", "content-length": body.length });
    this.#end(body);
  }

  #begin(status: number, headers: OutgoingHttpHeaders): void {
    this.#response.writeHead(status, Object.assign(this.#headers, headers));
    this.#begun = true;
  }

  #end(last: Buffer): void {
    if (this.#response.destroyed) return;
    this.#response.end(last);
    if (this.#response.writableLength > 0) this.#outbox.expectDrain();
  }
}

function responseOf(terminal: TurnEvent): Buffer {
  const response = terminal.fields.raw("response");
  if (!response) throw classifyEvent(terminal);
  return response;
}
