import { Flow } from "@turnpike/core";

/** With this much unsent, the client is behind and its turns are paused. */
const BACKLOG_BYTES = 256 * 1024;
/** A piece of this size is cheaper to write by itself than to copy. */
const LARGE_BYTES = 64 * 1024;

/** The part of a socket or an HTTP response that an outbox writes to. */
export interface Wire {
  readonly writableLength: number;
  write(chunk: Buffer): boolean;
  once(event: "drain", listener: () => void): unknown;
  destroy(): unknown;
}

/** Gathers what a client is sent within one tick into one write, and pauses `flow` while the client is behind. */
export class Outbox {
  readonly flow: Flow = new Flow();
  readonly #wire: Wire;
  readonly #stallMs: () => number;
  #pieces: Buffer[] = [];
  #length = 0;
  #scheduled = false;
  #closed = false;
  #stall: NodeJS.Timeout | undefined;

  /** A client that stays behind for `stallMs` is dropped. */
  constructor(wire: Wire, stallMs: () => number) {
    this.#wire = wire;
    this.#stallMs = stallMs;
  }

  add(piece: Buffer): void {
    if (piece.length < LARGE_BYTES) {
      this.#pieces.push(piece);
      this.#length += piece.length;
    } else {
      this.flush();
      this.#write(piece);
    }
  }

  /** Call after the last piece of a message. */
  send(): void {
    if (this.#length >= BACKLOG_BYTES) this.flush();
    if (this.#scheduled) return;
    this.#scheduled = true;
    process.nextTick(Outbox.#onTick, this);
  }

  flush(): void {
    if (this.#length > 0) this.#write(this.take());
  }

  /** Hands over what has been gathered, for the caller to write. */
  take(): Buffer {
    const joined = Buffer.allocUnsafe(this.#length);
    let at = 0;
    for (const piece of this.#pieces) {
      joined.set(piece, at);
      at += piece.length;
    }
    this.#pieces = [];
    this.#length = 0;
    return joined;
  }

  /** Starts the time that the client has to catch up. */
  expectDrain(): void {
    this.#stall ??= setTimeout(() => this.#wire.destroy(), this.#stallMs());
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#stall);
  }

  static #onTick(outbox: Outbox): void {
    outbox.#scheduled = false;
    outbox.flush();
  }

  #write(chunk: Buffer): void {
    const wire = this.#wire;
    if (this.#closed || wire.write(chunk) || wire.writableLength < BACKLOG_BYTES || this.flow.paused) return;
    this.expectDrain();
    wire.once("drain", () => {
      clearTimeout(this.#stall);
      this.#stall = undefined;
      this.flow.resume();
    });
    this.flow.pause();
  }
}
