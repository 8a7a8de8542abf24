import type { Socket } from "node:net";
import {
  asFailure,
  type HeaderMap,
  type Route,
  readUpstreamEvent,
  type TurnEvent,
  type TurnFailure,
  type UpstreamBody,
} from "@turnpike/core";
import { WebSocket } from "ws";
import { Heartbeat } from "./heartbeat.js";
import { ignoreWriteErrors } from "./ignore-write-errors.js";
import type { Inflater } from "./inflater.js";
import { LateAnswers } from "./late-answers.js";
import { type MessageListener, ShortFrames } from "./short-frames.js";
import { broken, illegalFrame } from "./socket-failures.js";
import { Uploader } from "./uploader.js";
import { readShortFramesFirst, replaceCompression } from "./ws-seam.js";

/** The close code that stands for a connection lost without a close frame. */
export const RESET = 1006;

/** What a socket was dialled with. A turn that would dial otherwise, as after a reload, does not reuse it. */
export interface SocketTerms {
  readonly route: Route;
  /** Below the base URL, with its query. */
  readonly path: string;
  readonly fingerprint: string;
  readonly pingMs: number;
  readonly maxEventBytes: number;
}

/** Whoever holds the socket: a turn, a steer that awaits its outcome, or the cache. */
export interface SocketListener {
  onEvent(event: TurnEvent): void;
  /** An error frame was dropped as the answer to a frame of an earlier response. It may have been meant otherwise. */
  onLateAnswer?(): void;
  /** The socket is closed by now. `closeCode` is set when the upstream ended it. */
  onFailure(failure: TurnFailure, closeCode?: number): void;
}

/** One open upstream WebSocket, as events in and messages out. It tells one listener at a time. */
export class UpstreamSocket implements MessageListener {
  readonly terms: SocketTerms;
  readonly deflates: boolean;
  /** As the upstream advertised it. */
  readonly maxRequestBytes: number;
  /** What its handshake said that holds for every turn on it. */
  readonly lastingHeaders: HeaderMap | undefined;
  /** The response that it last finished, and that the upstream therefore remembers. */
  lastResponseId: string | undefined;
  readonly lateAnswers = new LateAnswers();
  readonly #ws: WebSocket;
  readonly #tcp: Socket;
  readonly #heartbeat: Heartbeat;
  readonly #uploader: Uploader;
  readonly #inflater: Inflater | undefined;
  readonly #openedAt = performance.now();
  #listener: SocketListener | undefined;

  constructor(ws: WebSocket, tcp: Socket, terms: SocketTerms, headers: HeaderMap) {
    this.#ws = ws;
    this.#tcp = tcp;
    ignoreWriteErrors(tcp);
    this.terms = terms;
    this.deflates = ws.extensions !== "";
    const advertised = Number(headers["x-codex-websocket-max-message-bytes"]);
    this.maxRequestBytes = advertised > 0 ? advertised : Number.POSITIVE_INFINITY;
    const included = headers["x-reasoning-included"];
    this.lastingHeaders = included === undefined ? undefined : { "x-reasoning-included": included };
    this.#inflater = this.deflates ? replaceCompression(ws, terms.maxEventBytes) : undefined;
    readShortFramesFirst(ws, new ShortFrames(this, this.#inflater, terms.maxEventBytes));

    this.#heartbeat = new Heartbeat(tcp, terms.pingMs, {
      ping: () => ws.ping(),
      giveUp: () => this.fail(broken("did not answer a ping")),
    });
    this.#uploader = new Uploader(ws, () => this.#heartbeat.forgetPing());
    ws.on("message", (bytes, isBinary) =>
      isBinary ? this.onError(new Error("a binary frame")) : this.onMessage(bytes as Buffer),
    );
    ws.on("error", (error) => this.onError(error));
    ws.on("close", (code) => this.fail(broken(code === RESET ? "was reset" : `was closed with code ${code}`), code));
  }

  get ageMs(): number {
    return performance.now() - this.#openedAt;
  }

  /** Whether a new turn could start on it. */
  get isReady(): boolean {
    return this.#ws.readyState === WebSocket.OPEN && this.#uploader.isIdle;
  }

  wasDialledOn({ route, path, fingerprint, pingMs, maxEventBytes }: SocketTerms): boolean {
    const own = this.terms;
    const isSameRoute = own.route.key === route.key && own.route.proxy === route.proxy && own.route.ca === route.ca;
    return (
      isSameRoute &&
      own.path === path &&
      own.fingerprint === fingerprint &&
      own.pingMs === pingMs &&
      own.maxEventBytes === maxEventBytes
    );
  }

  listen(listener: SocketListener): void {
    this.#listener = listener;
    this.#tcp.ref();
  }

  /** Like `listen`, but the socket holds as little as it can and does not keep the process alive. */
  rest(listener: SocketListener): void {
    this.#listener = listener;
    this.#tcp.unref();
    this.#inflater?.shrink();
  }

  send(body: UpstreamBody, onSent?: () => void): void {
    this.#uploader.send(body, onSent);
  }

  /** Events that have been read already still arrive after a pause. */
  setPaused(isPaused: boolean): void {
    if (isPaused === this.#ws.isPaused) return;
    this.#heartbeat.setPaused(isPaused);
    if (isPaused) this.#ws.pause();
    else this.#ws.resume();
  }

  /** Hands an event to the listener. What that throws ends the socket, and never reaches ws. */
  deliver(event: TurnEvent): void {
    try {
      this.#listener?.onEvent(event);
    } catch (error) {
      this.fail(asFailure(error));
    }
  }

  /** Closes the socket and tells the listener why. */
  fail(failure: TurnFailure, closeCode?: number): void {
    const listener = this.#listener;
    this.close();
    listener?.onFailure(failure, closeCode);
  }

  /** Sends a close frame without waiting for the reply. The listener hears nothing more. */
  close(): void {
    this.#listener = undefined;
    this.#heartbeat.stop();
    this.#uploader.stop();
    this.#ws.close(1000);
    this.#ws.terminate();
  }

  onError(error: Error): void {
    this.fail(illegalFrame(error, this.terms.maxEventBytes));
  }

  onMessage(bytes: Buffer): void {
    try {
      const event = readUpstreamEvent(bytes);
      if (event && this.lateAnswers.take(event)) this.#listener?.onLateAnswer?.();
      else if (event) this.deliver(event);
    } catch (error) {
      this.fail(asFailure(error));
    }
  }
}
