import { DEFAULT_LIMITS } from "@turnpike/core";
import type { SocketTerms, UpstreamSocket } from "./upstream-socket.js";

const MINUTE = 60_000;

export interface SocketCacheOptions {
  /** Idle sockets in all. Beyond it, the one that has been idle longest is closed. Default: 10,000. */
  readonly maxSockets?: number | undefined;
  /** Default: 5 minutes. */
  readonly idleMs?: number | undefined;
  /** No turn starts on an older socket. Default: 55 minutes, since upstreams cut a socket at 60. */
  readonly maxAgeMs?: number | undefined;
}

/** A socket that one turn has taken out of the cache, or is to dial. */
export interface Checkout {
  /** The cached socket, if there was one. Else the holder puts here the one that it dials. */
  socket: UpstreamSocket | undefined;
  /** Caches the socket, or closes it if it is unusable or was an extra one for a busy key. Call it once. */
  release(): void;
}

/** Upstream sockets between turns. It outlives config reloads, and its sockets do not keep the process alive. */
export class SocketCache {
  readonly #maxSockets: number;
  readonly #idleMs: number;
  readonly #maxAgeMs: number;
  /** In the order in which they fell idle. */
  readonly #idle = new Map<string, { readonly socket: UpstreamSocket; readonly expiry: NodeJS.Timeout }>();
  readonly #busy = new Set<string>();
  #isClosed = false;

  constructor({ maxSockets, idleMs, maxAgeMs }: SocketCacheOptions = {}) {
    this.#maxSockets = maxSockets ?? DEFAULT_LIMITS.maxSockets;
    this.#idleMs = idleMs ?? 5 * MINUTE;
    this.#maxAgeMs = maxAgeMs ?? 55 * MINUTE;
  }

  /** Idle sockets. One that carries a turn is not counted. */
  get size(): number {
    return this.#idle.size;
  }

  /** Closes the idle sockets now, and each busy one when its turn ends. */
  close(): void {
    this.#isClosed = true;
    for (const key of this.#idle.keys()) this.#remove(key)?.close();
  }

  /** @internal While a key is checked out, a further turn with it gets a socket that is not cached afterwards. */
  checkOut(key: string, terms: SocketTerms): Checkout {
    const isOneOff = this.#busy.has(key);
    this.#busy.add(key);
    const checkout: Checkout = {
      socket: this.#take(key, terms),
      release: () => {
        if (!isOneOff) this.#busy.delete(key);
        if (!isOneOff && checkout.socket?.isReady && !this.#isClosed) this.#keep(key, checkout.socket);
        else checkout.socket?.close();
      },
    };
    return checkout;
  }

  #take(key: string, terms: SocketTerms): UpstreamSocket | undefined {
    const socket = this.#remove(key);
    if (socket?.isReady && socket.wasDialledOn(terms) && socket.ageMs < this.#maxAgeMs) return socket;
    socket?.close();
    return undefined;
  }

  #keep(key: string, socket: UpstreamSocket): void {
    const lifeMs = Math.max(0, Math.min(this.#idleMs, this.#maxAgeMs - socket.ageMs));
    const drop = (): void => this.#remove(key)?.close();
    this.#idle.set(key, { socket, expiry: setTimeout(drop, lifeMs).unref() });
    socket.rest({ onEvent: (event) => event.kind === "out-of-band" || drop(), onFailure: drop });
    if (this.#idle.size > this.#maxSockets) this.#remove(this.#idle.keys().next().value as string)?.close();
  }

  #remove(key: string): UpstreamSocket | undefined {
    const entry = this.#idle.get(key);
    this.#idle.delete(key);
    clearTimeout(entry?.expiry);
    return entry?.socket;
  }
}
