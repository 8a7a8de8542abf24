import type { Duplex } from "node:stream";
import { asFailure, type Client, refusal, type TurnFailure } from "@turnpike/core";
import type { WebSocket } from "ws";
import type { Connection, Connections } from "../limits/connections.js";
import type { EndpointSettings } from "../options.js";
import { Outbox } from "../outbox.js";
import { tooLarge } from "../refusals.js";
import { reportRefusal } from "../report-refusal.js";
import { Heartbeat } from "./heartbeat.js";
import { Lanes } from "./lanes.js";
import type { SocketFacts } from "./socket-turn.js";
import { UploadMeter } from "./upload-meter.js";
import { inflateMessage, readWith } from "./ws-seam.js";

/** Reading stops after this many frames from a client that is behind, because each may add a reply to its backlog. */
const MAX_FRAMES_WHILE_BEHIND = 256;
const MAX_BYTES_WHILE_BEHIND = 1024 * 1024;
const SERVICE_RESTART = 1012;
/** The WebSocket close code for each HTTP status of a refusal. */
const CLOSE_CODES: Partial<Record<number, number>> = { 400: 1007, 408: 1008, 413: 1009, 429: 1008, 503: 1013 };

/** Reads one client's WebSocket and closes it. `Lanes` acts on the frames. */
export class ClientSocket implements Connection {
  readonly id: string;
  readonly client: Client;
  readonly #connections: Connections;
  readonly #wire: Duplex;
  readonly #outbox: Outbox;
  readonly #lanes: Lanes;
  readonly #upload: UploadMeter;
  #socket: WebSocket | undefined;
  #dropMessage: (() => void) | undefined;
  #heartbeat: Heartbeat | undefined;
  #readWhileBehind = 0;
  #ended = false;

  constructor(wire: Duplex, facts: SocketFacts) {
    this.id = facts.connectionId;
    this.client = facts.client;
    this.#connections = facts.connections;
    this.#wire = wire;
    this.#upload = new UploadMeter(facts.connections.trackBytes(facts.client));
    this.#outbox = new Outbox(wire, () => this.#settings.timeouts.idleMs);
    this.#lanes = new Lanes(facts, this.#outbox, () => this.drain());
    wire.once("close", () => {
      this.#end();
      this.#connections.remove(this);
    });
  }

  get #settings(): EndpointSettings {
    return this.#connections.options.settings();
  }

  open(socket: WebSocket): void {
    this.#socket = socket;
    this.#dropMessage = readWith(socket, {
      reserve: (bytes) => this.#reserve(bytes),
      inflate: (message) => this.#inflate(message),
    });
    const end = (): void => this.#end();
    const onControl = (payload: Buffer): void => this.#countControl(payload);
    this.#wire.prependListener("data", (chunk: Buffer) => this.#count(chunk.length)).on("end", end);
    // `ws` has sent its close frame by the time that it reports an error, or ends the connection.
    this.#wire.on("finish", end);
    socket.on("message", (bytes, isBinary) => this.#receive(bytes as Buffer, isBinary));
    socket
      .on("ping", onControl)
      .on("pong", onControl)
      .on("error", (error) => this.#endAfter(error));
    this.#heartbeat = new Heartbeat({
      timeouts: () => this.#settings.timeouts,
      isBehind: () => this.#outbox.flow.paused,
      isBetweenTurns: () => this.#lanes.idle,
      countTime: (elapsedMs) => this.#countTime(elapsedMs),
      ping: () => socket.ping(),
      drop: () => this.destroy(),
    });
  }

  drain(): void {
    if (this.#connections.draining && this.#lanes.idle) this.#close(SERVICE_RESTART, "gateway_draining");
  }

  abort(failure: TurnFailure): void {
    this.#lanes.stop(failure);
  }

  destroy(): void {
    this.#wire.destroy();
  }

  #count(bytes: number): void {
    this.#heartbeat?.noteAnswer();
    const failure = !this.#ended && this.#upload.countBytes(bytes);
    if (failure) this.#closeFor(failure);
  }

  #reserve(bytes: number): boolean {
    const failure = this.#upload.reserve(bytes);
    if (failure) this.#closeFor(failure);
    return !failure;
  }

  #countControl(payload: Buffer): void {
    const failure = !this.#ended && this.#upload.countControl(payload);
    if (failure) this.#closeFor(failure);
  }

  #countTime(elapsedMs: number): void {
    const failure = this.#upload.countTime(elapsedMs, this.#settings.timeouts.idleMs);
    if (failure && !this.#outbox.flow.paused) this.#closeFor(failure);
  }

  async #inflate(message: Buffer): Promise<Buffer> {
    try {
      return await inflateMessage(message, this.#settings.limits.maxMessageBytes, this.#upload.inFlight);
    } catch (error) {
      this.#closeFor(asFailure(error));
      throw error;
    }
  }

  #receive(bytes: Buffer, isBinary: boolean): void {
    if (this.#ended) return;
    const { maxMessageBytes } = this.#settings.limits;
    const uploadMs = this.#upload.endMessage();
    if (bytes.length > maxMessageBytes) this.#closeFor(tooLarge(maxMessageBytes));
    else if (isBinary)
      this.#lanes.refuse(refusal(400, "invalid_frame", "Send JSON in a text frame, not a binary one."));
    else this.#lanes.receive(bytes, uploadMs);
    if (this.#outbox.flow.paused) this.#throttle(bytes.length);
    else this.#readWhileBehind = 0;
  }

  #throttle(bytes: number): void {
    this.#readWhileBehind += Math.max(bytes, MAX_BYTES_WHILE_BEHIND / MAX_FRAMES_WHILE_BEHIND);
    if (this.#readWhileBehind < MAX_BYTES_WHILE_BEHIND || this.#socket?.isPaused) return;
    this.#socket?.pause();
    this.#wire.once("drain", () => this.#socket?.resume());
  }

  /** A message cannot be skipped once it is partly read, so refusing it ends the socket. */
  #closeFor(failure: TurnFailure): void {
    // On close code 1009 with no error frame, Codex moves to HTTP at once, where an error frame would have it try the socket again.
    if (failure.status !== 413) this.#lanes.refuse(failure);
    else this.#noteRefusal(failure);
    this.#close(CLOSE_CODES[failure.status ?? 0], failure.code);
    // `ws` would go on gathering the message while it waits for the client's close frame.
    this.#wire.removeAllListeners("data").resume().end();
    this.#dropMessage?.();
  }

  /** `ws` refuses a message that is too large or breaks the protocol by itself, with a close frame. */
  #endAfter({ code }: NodeJS.ErrnoException): void {
    const failure =
      code === "WS_ERR_UNSUPPORTED_MESSAGE_LENGTH"
        ? tooLarge(this.#settings.limits.maxMessageBytes)
        : refusal(400, "invalid_frame", "The frame breaks the WebSocket protocol.");
    if (!this.#ended) this.#noteRefusal(failure);
    this.#end();
  }

  #noteRefusal(failure: TurnFailure): void {
    reportRefusal(this.#connections, failure, { id: this.id, via: "websocket", client: this.client, toldBy: "close" });
  }

  #close(code: number | undefined, reason: string | undefined): void {
    if (this.#ended) return;
    this.#outbox.flush();
    this.#end();
    this.#socket?.close(code, reason);
  }

  #end(): void {
    this.#ended = true;
    this.#heartbeat?.stop();
    this.#outbox.close();
    this.#upload.inFlight.release();
    this.#lanes.stop();
  }
}
