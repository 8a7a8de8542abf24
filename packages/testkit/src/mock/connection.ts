import type { Socket } from "node:net";
import { WebSocket } from "ws";
import type { Json } from "../json.js";
import type { MockAccount } from "./account.js";
import { FrameWriter } from "./frame-writer.js";
import type { MockSocket } from "./records.js";
import type { AccountSettings } from "./settings.js";
import { drained, resetConnection, type Wire } from "./wire.js";

/** One upstream WebSocket at the level of bytes: writing, pings and the pace of reading. */
export class Connection implements MockSocket {
  readonly number: number;
  readonly account: string;
  closeCode: number | undefined;
  pingsReceived = 0;
  pongsReceived = 0;
  /** What responses write to. */
  readonly wire: Wire;
  readonly #ws: WebSocket;
  readonly #socket: Socket;
  #halfOpen = false;

  constructor(number: number, account: MockAccount, ws: WebSocket, socket: Socket, extension: string | undefined) {
    this.number = number;
    this.account = account.id;
    this.#ws = ws;
    this.#socket = socket;
    const { settings } = account;
    const writer = new FrameWriter(socket, extension);
    this.wire = {
      send: (_type, json, deflate = true) => writer.queue(json, deflate, settings.fragmentBytes),
      flush: () => {
        if (this.open) writer.flush();
        return drained(socket);
      },
      addHeaders: (headers) => this.send({ type: "response.metadata", headers }),
      close: (code) => this.close(code),
      reset: () => this.reset(),
      stopReading: () => this.stopReading(),
      sendMasked: () => writer.queue('{"type":"keepalive"}', false, undefined, true),
    };
    ws.on("error", () => {}); // ws closes the socket itself, and `closeCode` tells the test.
    ws.on("ping", () => this.pingsReceived++);
    ws.on("pong", () => this.pongsReceived++);
    ws.on("close", (code) => {
      this.closeCode ??= code;
    });
    socket.on("data", (chunk) => this.#throttle(chunk.length, settings.readBytesPerSecond));
    if (settings.pings) this.#ping(settings.pings);
  }

  get open(): boolean {
    return this.#ws.readyState === WebSocket.OPEN && !this.#socket.destroyed;
  }

  send(event: Json): void {
    this.wire.send(event.type, JSON.stringify(event));
    this.wire.flush();
  }

  close(code = 1000): void {
    this.closeCode ??= code;
    this.#ws.close(code);
  }

  reset(): void {
    resetConnection(this.#socket);
  }

  stopReading(): void {
    this.#halfOpen = true;
    this.#ws.pause();
  }

  #throttle(bytesRead: number, bytesPerSecond: number | undefined): void {
    if (!bytesPerSecond) return;
    this.#ws.pause();
    setTimeout(() => this.#halfOpen || this.#ws.resume(), (bytesRead / bytesPerSecond) * 1000).unref();
  }

  #ping({ everyMs, pongDeadlineMs }: NonNullable<AccountSettings["pings"]>): void {
    let unansweredSince: number | undefined;
    const timer = setInterval(() => {
      if (this.#halfOpen) return;
      unansweredSince ??= performance.now();
      if (performance.now() - unansweredSince > pongDeadlineMs) this.close(1011);
      else this.#ws.ping();
    }, everyMs);
    this.#ws.on("pong", () => {
      unansweredSince = undefined;
    });
    this.#ws.on("close", () => clearInterval(timer));
  }
}
