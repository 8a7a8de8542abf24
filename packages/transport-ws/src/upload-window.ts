import type { WebSocket } from "ws";

/** Fragments that may always be unread, so that a request of ordinary size never waits for a round trip. */
const MIN_FRAGMENTS = 4;
/** Besides those, as many may be unread as the upstream has lately read in this time. */
const BACKLOG_MS = 250;
/** An upstream that takes longer to answer is not waited for again during the message. */
const PATIENCE_MS = 1000;

/**
 * Keeps one large message from running far ahead of the upstream's reading. The kernel would take megabytes at once,
 * and a pong queued behind them comes so late that the upstream hangs up. A numbered ping after each fragment tells
 * how far the upstream has read, and its answer also shows the heartbeat that the socket lives.
 */
export class UploadWindow {
  readonly #ws: WebSocket;
  #sent = 0;
  #read = 0;
  /** When each of the latest fragments was known to be read. */
  #readAt: number[] = [];
  #waiting: { readonly proceed: () => void; readonly timer: NodeJS.Timeout } | undefined;
  #isPaced = true;

  constructor(ws: WebSocket) {
    this.#ws = ws.on("pong", this.#onPong);
  }

  /** Marks the end of a fragment, and calls back in a later turn of the event loop, when the next one may go. */
  afterFragment(proceed: () => void): void {
    this.#ws.ping(String(++this.#sent));
    // A write that the kernel takes at once calls back before any read has had its turn.
    if (this.#hasRoom()) setImmediate(proceed);
    else this.#waiting = { proceed, timer: setTimeout(() => this.#stopPacing(), PATIENCE_MS) };
  }

  close(): void {
    this.#ws.off("pong", this.#onPong);
    clearTimeout(this.#waiting?.timer);
  }

  readonly #onPong = (payload: Buffer): void => {
    // A peer may answer only the latest of several pings.
    const answered = Math.min(Number(String(payload)), this.#sent);
    for (; this.#read < answered; this.#read++) this.#readAt.push(performance.now());
    if (this.#hasRoom()) this.#proceed();
  };

  #hasRoom(): boolean {
    const since = performance.now() - BACKLOG_MS;
    this.#readAt = this.#readAt.filter((time) => time > since);
    return !this.#isPaced || this.#sent - this.#read < MIN_FRAGMENTS + this.#readAt.length;
  }

  #stopPacing(): void {
    this.#isPaced = false;
    this.#proceed();
  }

  #proceed(): void {
    const waiting = this.#waiting;
    this.#waiting = undefined;
    clearTimeout(waiting?.timer);
    waiting?.proceed();
  }
}
