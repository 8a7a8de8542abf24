import type { Socket } from "node:net";

export interface HeartbeatActions {
  ping(): void;
  /** Nothing came for a whole interval after a ping. */
  giveUp(): void;
}

/** Finds dead sockets. Any inbound byte counts as life, and is read from a counter, so it costs nothing per event. */
export class Heartbeat {
  readonly #tcp: Socket;
  readonly #actions: HeartbeatActions;
  readonly #timer: NodeJS.Timeout;
  /** Unset while no answer is due. */
  #bytesReadAtPing: number | undefined;
  #isPaused = false;

  constructor(tcp: Socket, intervalMs: number, actions: HeartbeatActions) {
    this.#tcp = tcp;
    this.#actions = actions;
    this.#timer = setInterval(() => this.#beat(), intervalMs).unref();
  }

  /** While reading is paused a pong would go unread, so its absence says nothing. */
  setPaused(isPaused: boolean): void {
    this.#isPaused = isPaused;
    this.forgetPing();
  }

  /** Stops waiting for the answer to the last ping. */
  forgetPing(): void {
    this.#bytesReadAtPing = undefined;
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  get #isUnanswered(): boolean {
    return this.#tcp.bytesRead === this.#bytesReadAtPing;
  }

  #beat(): void {
    if (this.#isPaused) return;
    if (this.#isUnanswered) {
      // Timers run before reads, so after a stall of the process the pong may be here and not yet read.
      setImmediate(() => this.#isUnanswered && this.#actions.giveUp());
      return;
    }
    this.#bytesReadAtPing = this.#tcp.bytesRead;
    this.#actions.ping();
  }
}
