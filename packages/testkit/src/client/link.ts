import type { IncomingHttpHeaders } from "node:http";
import { type Json, parseObject } from "../json.js";
import type { RunningTurn } from "./running-turn.js";

/** An object is sent as JSON, with what its client form needs added. A string or Buffer is sent as it is. */
export type Payload = Json | string | Buffer;

/** What differs between the client forms. */
export interface Link {
  /** Sends a request without waiting for its end. `headers` are added to an HTTP request, and ignored on a socket. */
  start(body: Payload, headers?: Record<string, string>): RunningTurn;
  /** Sends any frame, such as `response.interrupt`. WebSocket only. */
  send(frame: Payload): void;
  /** A turn that sends nothing and takes the events that no other claimed: a steered successor, say. WebSocket only. */
  listen(lane?: string): RunningTurn;
  /** Drops the client's connections. */
  close(): void;
  /** Undefined over HTTP. */
  readonly socket?: {
    /** 101, or the status of the refusal, or 0 if no reply came. */
    readonly status: number;
    readonly headers: IncomingHttpHeaders;
    /** Resolves with the close code. */
    readonly closed: Promise<number>;
    /** Every event received, in or out of a turn. */
    readonly events: Json[];
    readonly pingsReceived: number;
  };
}

export interface Target {
  url: string;
  headers: Record<string, string>;
  ca: string | undefined;
}

export function isRaw(payload: Payload): payload is string | Buffer {
  return typeof payload === "string" || Buffer.isBuffer(payload);
}

export function parseEvent(data: string | Buffer): Json {
  return parseObject(data) ?? { type: "unparsable", data: data.toString() };
}

export function errorInBody(body: string): Json {
  return parseObject(body)?.error ?? { message: body };
}
