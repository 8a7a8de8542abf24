import type { IncomingHttpHeaders } from "node:http";
import type { Json } from "../json.js";
import type { MockError } from "./errors.js";

/** `create` and `compact` run the model, and `successor` follows a steer. The others are side calls. */
export type RequestKind = "create" | "compact" | "successor" | CallKind;
export type CallKind =
  | "models"
  | "fetch"
  | "cancel"
  | "delete"
  | "input_items"
  | "input_tokens"
  | "search"
  | "images"
  | "embeddings"
  | "usage"
  | "token";

export interface HandshakeRecord {
  /** Undefined for an unknown credential. */
  account: string | undefined;
  path: string;
  headers: IncomingHttpHeaders;
  deflateOffered: boolean;
  deflateAgreed: boolean;
  /** Undefined if the upgrade stalled or was reset. */
  status?: number;
}

/** One request. It is recorded on arrival and filled in as it runs. */
export interface RequestRecord {
  kind: RequestKind;
  /** Undefined for an unknown credential. */
  account: string | undefined;
  /** `sse` stands for any HTTP request, streaming or not. */
  transport: "websocket" | "sse";
  /** The `number` of its WebSocket. */
  socket?: number;
  /** With the query. */
  path: string;
  /** On a socket, those of the handshake. */
  headers: IncomingHttpHeaders;
  /** The message, or the body after any zstd is undone. */
  raw: Buffer;
  /** Empty if `raw` is not a JSON object. */
  body: Json;
  /** True for `generate: false`. */
  prewarm: boolean;
  /** Every item that the model sees: the parent's context and output, then this input. Empty if the checks refused it. */
  context: Json[];
  /** The output items finished so far. */
  output: Json[];
  responseId?: string;
  /** `refused` is by the mock's own checks, `failed` and `broken` (no terminal event) by a fault. */
  outcome: "running" | "completed" | "incomplete" | "refused" | "failed" | "broken" | "cancelled";
  error?: MockError;
  /** The connection went away, or a background response was cancelled, before the end. */
  cancelled: boolean;
  /** Characters of event JSON sent so far. */
  sentBytes: number;
  /** True while sending waits for the peer to read. */
  backpressured: boolean;
}

/** A socket message other than `response.create`. */
export interface FrameRecord {
  account: string;
  socket: number;
  raw: Buffer;
  body: Json;
}

/** An upstream WebSocket, to inspect or disturb. */
export interface MockSocket {
  /** Counts from 1 across the whole mock. */
  readonly number: number;
  readonly account: string;
  readonly open: boolean;
  readonly closeCode: number | undefined;
  readonly pingsReceived: number;
  readonly pongsReceived: number;
  /** Sends an event now, in or out of turn. */
  send(event: Json): void;
  close(code?: number): void;
  /** Drops the connection without a close frame. */
  reset(): void;
  /** Goes half-open: keeps TCP open but reads nothing, so it answers no ping. */
  stopReading(): void;
}

/** What the whole mock, or one account, has seen, oldest first. With `record: false` only `openSockets` is kept. */
export class Records {
  readonly handshakes: HandshakeRecord[] = [];
  /** Creates, compactions and steered successors. */
  readonly requests: RequestRecord[] = [];
  /** Side calls: models, stored responses, searches, images, embeddings, usage polls and token refreshes. */
  readonly calls: RequestRecord[] = [];
  readonly frames: FrameRecord[] = [];
  /** Every socket, closed ones too. */
  readonly sockets: MockSocket[] = [];
  /** @internal */
  readonly live = new Set<MockSocket>();

  get openSockets(): MockSocket[] {
    return [...this.live];
  }

  /** Resets every open WebSocket. */
  killSockets(): void {
    for (const socket of this.live) socket.reset();
  }
}

export function runsModel(kind: RequestKind): boolean {
  return kind === "create" || kind === "compact" || kind === "successor";
}

type Arrival = Pick<RequestRecord, "kind" | "account" | "transport" | "socket" | "path" | "headers" | "raw" | "body">;

export function newRequestRecord(arrival: Arrival): RequestRecord {
  return {
    ...arrival,
    prewarm: arrival.body.generate === false,
    context: [],
    output: [],
    outcome: "running",
    cancelled: false,
    sentBytes: 0,
    backpressured: false,
  };
}
