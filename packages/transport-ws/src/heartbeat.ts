import type { Socket } from "node:net";

/** A beat this many intervals late, and a second more, was not held up by load alone. */
const FROZEN_AFTER_BEATS = 3;
const FROZEN_MARGIN_MS = 1000;

export interface HeartbeatActions {
  ping(): void;
  /** Nothing came for a whole interval after a ping, or the process was frozen. */
  giveUp(): void;
}

/** Finds dead sockets. Any inbound byte counts as life, and is read from a counter, so it costs nothing per event. */
export class Heartbeat {
  readonly #tcp: Socket;
  readonly #intervalMs: number;
  readonly #actions: HeartbeatActions;
  readonly #timer: NodeJS.Timeout;
  /** By the wall clock, since the monotonic one stops while a machine sleeps. */
  #lastBeatAt = Date.now();
  /** Unset while no answer is due. */
  #bytesReadAtPing: number | undefined;
  #isPaused = false;

  constructor(tcp: Socket, intervalMs: number, actions: HeartbeatActions) {
    this.#tcp = tcp;
    this.#intervalMs = intervalMs;
    this.#actions = actions;
    this.#timer = setInterval(() => this.#beat(), intervalMs).unref();
  }

  /** The peer has had no pong all that time, so the socket is not to be trusted. Who is to blame is for a policy to say. */
  get wasFrozen(): boolean {
    return Date.now() - this.#lastBeatAt > FROZEN_AFTER_BEATS * this.#intervalMs + FROZEN_MARGIN_MS;
  }

  /** A socket that is not being read cannot be heard to answer. */
  setPaused(isPaused: boolean): void {
    this.#isPaused = isPaused;
    this.excuse();
  }

  /** Lets the peer off the ping that is due. */
  excuse(): void {
    this.#bytesReadAtPing = undefined;
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  get #isUnanswered(): boolean {
    return this.#tcp.bytesRead === this.#bytesReadAtPing;
  }

  #beat(): void {
    if (this.wasFrozen) {
      this.#actions.giveUp();
      return;
    }
    this.#lastBeatAt = Date.now();
    if (this.#isPaused) return;
    if (this.#isUnanswered) {
      // Timers run before reads, so after a busy spell the pong may be here and not yet read.
      setImmediate(() => this.#isUnanswered && this.#actions.giveUp());
      return;
    }
    this.#bytesReadAtPing = this.#tcp.bytesRead;
    this.#actions.ping();
  }
}
