import { isUtf8 } from "node:buffer";
import {
  addPiece,
  type Call,
  classifyResponse,
  type HeaderMap,
  joinBytes,
  readUpstreamEvent,
  TurnEvent,
} from "@turnpike/core";
import { EventSplitter } from "./event-splitter.js";
import { eventsOfResponse, parseObject } from "./plain-json.js";
import { oversizeFailure, protocolFailure } from "./protocol-failure.js";

/** Turns a response body into events. Both calls throw the `TurnFailure` that ends the attempt. */
export interface BodyReader {
  write(chunk: Buffer): void;
  end(): void;
}

export interface EventSink {
  emit(event: TurnEvent): void;
  /** The upstream has said that no event follows. */
  finish(): void;
}

const MAX_ERROR_BYTES = 64 * 1024;
const MAX_BARE_ERROR_BYTES = 2048;
const OPEN_OBJECT = 0x7b;
const DONE = "[DONE]";

/** Reads the start of a reply that is no success, and fails with what it means. */
export function errorReader(status: number, headers: HeaderMap, call: Call): BodyReader {
  const chunks: Buffer[] = [];
  let bytes = 0;
  const end = (): never => {
    throw classifyResponse(status, headers, String(Buffer.concat(chunks)), call);
  };
  const write = (chunk: Buffer): void => {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_ERROR_BYTES) end();
  };
  return { write, end };
}

export function replyReader(maxBytes: number, sink: EventSink, call: Call): BodyReader {
  return wholeBodyReader(maxBytes, (body) => {
    const first = firstVisibleByte(body);
    if (first !== undefined && first !== OPEN_OBJECT)
      throw protocolFailure("The upstream's reply is not a JSON object.");
    // LM Studio answers 200 with a bare error. A stored response that failed has an `error` too, but also an id.
    const json = body.length <= MAX_BARE_ERROR_BYTES ? parseObject(body) : undefined;
    if (json?.error && !json.id) throw classifyResponse(200, {}, String(body), call);
    sink.emit(TurnEvent.ofReply(first === undefined ? Buffer.from("{}") : body));
  });
}

/** Tells SSE from plain JSON by the body's first byte: upstreams leave out the content type, and some ignore `stream`. */
export function streamReader(maxBytes: number, sink: EventSink): BodyReader {
  let reader: BodyReader | undefined;
  const replay = (body: Buffer): void => {
    for (const event of eventsOfResponse(body)) sink.emit(event);
  };
  return {
    write: (chunk) => {
      if (!reader) {
        const first = firstVisibleByte(chunk);
        if (first === undefined) return;
        reader = first === OPEN_OBJECT ? wholeBodyReader(maxBytes, replay) : eventReader(maxBytes, sink);
      }
      reader.write(chunk);
    },
    end: () => reader?.end(),
  };
}

function eventReader(maxBytes: number, sink: EventSink): BodyReader {
  const onData = (data: Buffer): void => {
    if (data[0] === OPEN_OBJECT) emitEvent(data, sink);
    else if (String(data).trim() === DONE) sink.finish();
    else if (firstVisibleByte(data) !== undefined) emitEvent(data, sink);
  };
  const splitter = new EventSplitter(maxBytes, onData);
  return {
    write: (chunk) => splitter.write(chunk),
    end: () => {
      const rest = splitter.rest();
      if (rest && parseObject(rest)) onData(rest);
    },
  };
}

function emitEvent(data: Buffer, sink: EventSink): void {
  // A WebSocket client would drop its whole connection for one such event.
  if (!isUtf8(data)) throw protocolFailure("The upstream sent an event that is not UTF-8.");
  const event = readUpstreamEvent(data);
  if (event) sink.emit(event);
}

function wholeBodyReader(maxBytes: number, onBody: (body: Buffer) => void): BodyReader {
  const chunks: Buffer[] = [];
  let bytes = 0;
  return {
    write: (chunk) => {
      addPiece(chunks, chunk);
      bytes += chunk.length;
      if (bytes > maxBytes) throw oversizeFailure(maxBytes);
    },
    end: () => onBody(joinBytes(chunks)),
  };
}

function firstVisibleByte(bytes: Buffer): number | undefined {
  return bytes.find((byte) => byte > 0x20);
}
