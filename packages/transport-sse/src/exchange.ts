import { asFailure, classifyNetworkError, type HeaderMap, type RoutedTurn, TurnEvent } from "@turnpike/core";
import type { Subscriber } from "rxjs";
import type { Dispatcher } from "undici";
import { type BodyReader, type EventSink, errorReader, replyReader, streamReader } from "./body-readers.js";
import { withNextSocket } from "./connection-reuse.js";
import { protocolFailure } from "./protocol-failure.js";

/** How long, and for how much, the rest of a body is awaited once the outcome is known. */
const GRACE_MS = 2000;
const MAX_TRAILING_BYTES = 64 * 1024;
/** The reason for every abort. It is never shown, so it is shared, which saves capturing a stack each time. */
const UNWANTED = new Error("The response is no longer wanted.");

/**
 * One request and its response, as undici's callbacks. It uses undici's older handler API, since only that tells when the upload
 * has ended. Unsubscribing aborts the request, unless the turn is over: then the connection is worth keeping.
 */
export class Exchange implements Dispatcher.DispatchHandler, EventSink {
  readonly #turn: RoutedTurn;
  readonly #subscriber: Subscriber<TurnEvent>;
  readonly #maxBytes: number;
  readonly #onConnection: (socket: object) => void;
  #phase: "connect" | "upload" | "response" = "connect";
  #reader: BodyReader | undefined;
  #isRefused = false;
  /** The last event is out, and what is left of the body is thrown away. */
  #isOver = false;
  #trailingBytes = 0;
  #graceTimer: NodeJS.Timeout | undefined;
  /** Both are set only while the request is on a connection. */
  #abort: ((reason: Error) => void) | undefined;
  #resume: (() => void) | undefined;

  constructor(
    turn: RoutedTurn,
    subscriber: Subscriber<TurnEvent>,
    maxBytes: number,
    onConnection: (socket: object) => void,
  ) {
    this.#turn = turn;
    this.#subscriber = subscriber;
    this.#maxBytes = maxBytes;
    this.#onConnection = onConnection;
    subscriber.add(
      turn.flow.watch((paused) => {
        // undici's parser cannot be entered twice, and this may be called from the middle of another response.
        if (!paused) queueMicrotask(() => this.#resume?.());
      }),
    );
    subscriber.add(() => {
      if (!this.#isOver) this.#abort?.(UNWANTED);
      else if (this.#abort) this.#startGrace();
    });
  }

  onConnect(abort: (reason: Error) => void): void {
    // Unlike `abort`, a throw leaves the unused connection in the pool.
    if (this.#subscriber.closed) throw UNWANTED;
    this.#abort = abort;
    this.#phase = "upload";
    this.#turn.record.note({ connectedAt: this.#turn.record.now() });
    withNextSocket(this.#onConnection);
  }

  onRequestSent(): void {
    if (this.#phase === "response") return;
    this.#phase = "response";
    this.#turn.record.note({ sentAt: this.#turn.record.now() });
    this.#subscriber.next(TurnEvent.uploaded);
  }

  onHeaders(status: number, rawHeaders: Buffer[], resume: () => void): boolean {
    if (status < 200) return true;
    const { call, record } = this.#turn;
    const headers = parseHeaders(rawHeaders);
    record.note({ upstreamRequestId: (headers["x-request-id"] ?? headers["x-oai-request-id"])?.slice(0, 128) });
    this.#resume = resume;
    if (status >= 300) {
      this.#isRefused = true;
      this.#reader = errorReader(status, headers, call);
      this.#startGrace();
    } else if (isForeign(headers)) {
      this.#fail(protocolFailure("The upstream answered with a web page or a compressed body. Check its baseUrl."));
    } else {
      this.#reader = call.streams ? streamReader(this.#maxBytes, this) : replyReader(this.#maxBytes, this, call);
      // An upstream may answer before it has read everything.
      this.onRequestSent();
      this.#subscriber.next(TurnEvent.ofHeaders(headers));
    }
    return true;
  }

  onData(chunk: Buffer): boolean {
    if (this.#isOver) {
      this.#trailingBytes += chunk.length;
      if (this.#trailingBytes > MAX_TRAILING_BYTES) this.#abort?.(UNWANTED);
      return true;
    }
    try {
      this.#reader?.write(chunk);
    } catch (error) {
      this.#fail(error);
    }
    const { flow, call } = this.#turn;
    return !flow.paused || !call.streams || this.#isRefused || this.#subscriber.closed;
  }

  onComplete(): void {
    this.#leaveConnection();
    try {
      if (!this.#isOver) this.#reader?.end();
      this.#subscriber.complete();
    } catch (error) {
      this.#fail(error);
    }
  }

  onError(error: Error): void {
    this.#leaveConnection();
    if (this.#subscriber.closed) return;
    // A refusal's status stands, even if its body never ends.
    if (this.#isRefused) this.onComplete();
    else this.#fail(error.name === "InvalidArgumentError" ? error : classifyNetworkError(error, this.#phase));
  }

  emit(event: TurnEvent): void {
    if (this.#isOver) return;
    // Set first: the subscriber unsubscribes while it handles the terminal event, and that must not abort the request.
    if (event.kind === "terminal") this.#isOver = true;
    this.#subscriber.next(event);
    if (this.#isOver) this.#subscriber.complete();
  }

  finish(): void {
    this.#isOver = true;
    this.#subscriber.complete();
  }

  #fail(error: unknown): void {
    this.#subscriber.error(asFailure(error));
  }

  #startGrace(): void {
    this.#graceTimer = setTimeout(() => this.#abort?.(UNWANTED), GRACE_MS).unref();
  }

  #leaveConnection(): void {
    clearTimeout(this.#graceTimer);
    this.#abort = undefined;
    this.#resume = undefined;
  }
}

function parseHeaders(raw: readonly Buffer[]): HeaderMap {
  const headers: Record<string, string> = {};
  for (let at = 0; at < raw.length; at += 2) {
    const name = (raw[at] as Buffer).toString("latin1").toLowerCase();
    const value = raw[at + 1]?.toString("latin1") ?? "";
    headers[name] = Object.hasOwn(headers, name) ? `${headers[name]}, ${value}` : value;
  }
  return headers;
}

/** A captive portal's page, or a coding that was not asked for. */
function isForeign({ "content-type": type = "", "content-encoding": coding }: HeaderMap): boolean {
  return type.startsWith("text/html") || (Boolean(coding) && coding !== "identity");
}
