import type { Socket } from "node:net";

/** A spare that was lost is replaced at the next check, so an upstream that drops it or is down is not dialled in a loop. */
const CHECK_MS = 5000;
/** Shorter than the minute after which many load balancers and NAT devices forget a connection. */
const MAX_AGE_MS = 30_000;
/** An origin counts as in use for this long after its last turn. */
const IN_USE_MS = 30_000;
/** A dial that has taken longer may be stuck, and a turn is better off with its own. */
const MAX_SHARED_DIAL_MS = 1000;
/** TCP probes keep a firewall from forgetting the spare, and find out if it has. */
const PROBE_SPARE_MS = 3000;
/** As undici sets it. Quicker probes would end a turn that waits through a short break in the network. */
const PROBE_IN_USE_MS = 60_000;

interface Spare {
  readonly dialledAt: number;
  readonly connecting: Promise<Socket>;
  /** Set once it is connected, if no one has taken it by then. */
  socket?: Socket;
}

const waitedAsSpare = new WeakSet<object>();

/** Whether the connection lay unused before it was handed out, so that the other end may have dropped it. */
export function wasSpare(socket: object): boolean {
  return waitedAsSpare.has(socket);
}

/** Keeps one connection to an origin ready while turns use that origin. Nothing is sent on it until it is taken. */
export class SpareConnection {
  readonly #dial: () => Promise<Socket>;
  #spare: Spare | undefined;
  /** Spares that were handed out and may not have been answered yet, with the bytes that each had read by then. */
  readonly #unproven = new Map<Socket, number>();
  #runningTurns = 0;
  #usedAt = 0;
  /** Set while the origin is in use. */
  #timer: NodeJS.Timeout | undefined;

  constructor(dial: () => Promise<Socket>) {
    this.#dial = dial;
  }

  /** Notes the start of a turn, and returns the function that notes its end. */
  use(): () => void {
    this.#runningTurns++;
    if (!this.#timer) {
      this.#timer = setInterval(() => this.#check(), CHECK_MS).unref();
      this.#open();
    }
    return this.#noteEnd;
  }

  /** Hands out the spare, if there is one, and starts on the next. */
  take(): Promise<Socket> | undefined {
    // What dropped one waiting connection may have dropped the next, and the retry must not meet that one.
    if (this.#hasLostOne()) this.#renew();
    const spare = this.#spare;
    if (!spare || spare.socket?.destroyed) return undefined;
    const { socket, connecting, dialledAt } = spare;
    if (performance.now() - dialledAt > (socket ? MAX_AGE_MS + CHECK_MS : MAX_SHARED_DIAL_MS)) return undefined;
    socket?.off("data", destroy).setKeepAlive(true, PROBE_IN_USE_MS).ref();
    if (socket) this.#unproven.set(socket, socket.bytesRead);
    this.#open();
    return connecting;
  }

  close(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#unproven.clear();
    this.#discard();
  }

  readonly #noteEnd = (): void => {
    this.#runningTurns--;
    this.#usedAt = performance.now();
  };

  #check(): void {
    const now = performance.now();
    if (this.#runningTurns === 0 && now - this.#usedAt >= IN_USE_MS) this.close();
    else if (!this.#spare || now - this.#spare.dialledAt >= MAX_AGE_MS) this.#renew();
  }

  /** Whether a spare has ended without any answer since this was last asked. */
  #hasLostOne(): boolean {
    let hasLostOne = false;
    for (const [socket, bytesRead] of this.#unproven) {
      const isAnswered = socket.bytesRead > bytesRead;
      if (isAnswered || socket.destroyed) this.#unproven.delete(socket);
      hasLostOne ||= socket.destroyed && !isAnswered;
    }
    return hasLostOne;
  }

  #renew(): void {
    this.#discard();
    this.#open();
  }

  #open(): void {
    const spare: Spare = { dialledAt: performance.now(), connecting: this.#dial() };
    this.#spare = spare;
    const forget = (): void => {
      if (this.#spare === spare) this.#spare = undefined;
    };
    spare.connecting.then((socket) => {
      if (this.#spare !== spare) return;
      spare.socket = socket;
      waitedAsSpare.add(socket.setKeepAlive(true, PROBE_SPARE_MS));
      // Whatever a server says unasked, such as a 408, means that it is done with the connection.
      socket.on("data", destroy).on("end", forget).on("error", forget).on("close", forget).unref();
    }, forget);
  }

  #discard(): void {
    this.#spare?.connecting.then(
      (socket) => socket.destroy(),
      () => {},
    );
    this.#spare = undefined;
  }
}

function destroy(this: Socket): void {
  this.destroy();
}
