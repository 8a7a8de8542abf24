import type { Timeouts } from "@turnpike/core";

/** Any byte from the client is an answer, since its pong waits behind its upload. */
const MAX_UNANSWERED_PINGS = 3;

/** The socket that a heartbeat watches. */
export interface Watched {
  timeouts(): Timeouts;
  /** Whether the client has yet to read what it was sent. */
  isBehind(): boolean;
  isBetweenTurns(): boolean;
  /** Hears at each beat of the time since the last one in which the client could send. It may stop the heartbeat. */
  countTime(elapsedMs: number): void;
  ping(): void;
  drop(): void;
}

/** Pings a client, and drops it once it has stopped answering. */
export class Heartbeat {
  readonly #watched: Watched;
  #timer: NodeJS.Timeout | undefined;
  #unansweredPings = 0;

  constructor(watched: Watched) {
    this.#watched = watched;
    this.#awaitBeat();
  }

  noteAnswer(): void {
    this.#unansweredPings = 0;
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #awaitBeat(): void {
    const { pingMs } = this.#watched.timeouts();
    this.#timer = setTimeout(() => this.#beat(pingMs), pingMs).unref();
  }

  #beat(elapsedMs: number): void {
    const watched = this.#watched;
    this.#awaitBeat();
    const isBehind = watched.isBehind();
    watched.countTime(isBehind ? 0 : elapsedMs);
    if (!this.#timer) return;
    // Some clients answer pings only while they read, and between turns they may be running a tool.
    const idleBeats = watched.isBetweenTurns() ? watched.timeouts().idleMs / elapsedMs : 0;
    // A ping would wait behind the backlog, and the outbox already bounds the wait.
    if (isBehind) this.noteAnswer();
    else if (this.#unansweredPings++ < Math.max(MAX_UNANSWERED_PINGS, idleBeats)) watched.ping();
    else watched.drop();
  }
}
