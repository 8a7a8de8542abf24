import type { ServerResponse } from "node:http";
import type { Json } from "../json.js";
import { errorBody, type HeaderMap, type MockError } from "./errors.js";
import { drained, resetConnection, split, type Wire } from "./wire.js";

const ENDINGS = new Set(["response.completed", "response.incomplete", "response.failed"]);

/** An HTTP reply: an SSE stream, or without `streaming` just the response of the terminal event. */
export class HttpWire implements Wire {
  streaming = false;
  fragmentBytes: number | undefined;
  readonly #response: ServerResponse;
  #queued = "";

  constructor(response: ServerResponse) {
    this.#response = response;
  }

  send(type: string, json: string): void {
    if (this.streaming) this.#queued += `event: ${type}\ndata: ${json}\n\n`;
    else if (ENDINGS.has(type)) this.reply(JSON.parse(json).response);
    else if (type === "error") this.refuse({ ...JSON.parse(json), type: undefined, status: 500 });
  }

  flush(): Promise<void> | undefined {
    const response = this.#response;
    const text = this.#queued;
    this.#queued = "";
    if (!text || response.writableEnded) return undefined;
    if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream; charset=utf-8" });
    for (const chunk of this.fragmentBytes ? split(Buffer.from(text), this.fragmentBytes) : [text]) {
      // Left alone, Node corks the socket until the next tick and merges the writes.
      response.socket?.cork();
      response.write(chunk);
      response.socket?.uncork();
    }
    return drained(response);
  }

  addHeaders(headers: HeaderMap): void {
    if (this.#response.headersSent) return;
    for (const [name, value] of Object.entries(headers)) this.#response.setHeader(name, value);
  }

  reply(body: Json): void {
    this.#whole(200, JSON.stringify(body));
  }

  refuse(error: MockError): boolean {
    return this.#whole(error.status, errorBody(error), error.headers);
  }

  end(): void {
    this.flush();
    if (this.streaming) this.addHeaders({ "content-type": "text/event-stream" });
    this.#response.end();
  }

  close(): void {
    this.end();
  }

  reset(): void {
    resetConnection(this.#response.req.socket);
  }

  onClose(listener: () => void): void {
    if (this.#response.destroyed) listener();
    else this.#response.once("close", listener);
  }

  #whole(status: number, body: string, headers: HeaderMap = {}): boolean {
    if (this.#response.headersSent) return false;
    this.addHeaders({ "content-type": "application/json", ...headers });
    this.#response.statusCode = status;
    this.#response.end(body);
    return true;
  }
}
