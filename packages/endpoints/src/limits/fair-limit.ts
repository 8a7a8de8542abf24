import { hurryEventLoop, PIECE_BYTES } from "@turnpike/core";
import { tooManyBytesInFlight } from "../refusals.js";

/** The part of a limit that is kept for clients which hold no more than that themselves. */
const RESERVED_SHARE = 1 / 8;

/** Shares a limit among clients, so that no one of them can take all of it. */
export class FairLimit {
  used = 0;
  readonly #limit: () => number;
  readonly #byClient = new Map<string, number>();

  constructor(limit: () => number) {
    this.#limit = limit;
  }

  /** Takes `amount`, or gives it back if it is negative. Returns false, and takes nothing, when there is no room. */
  take(clientId: string, amount: number): boolean {
    const held = (this.#byClient.get(clientId) ?? 0) + amount;
    if (amount > 0) {
      const limit = this.#limit();
      const reserved = Math.floor(limit * RESERVED_SHARE);
      if (this.used + amount > (held > reserved ? limit - reserved : limit)) return false;
    }
    this.used += amount;
    if (held > 0) this.#byClient.set(clientId, held);
    else this.#byClient.delete(clientId);
    return true;
  }
}

/** One request's share of `limits.maxInFlight`. */
export class InFlightBytes {
  size = 0;
  readonly #limit: FairLimit;
  readonly #clientId: string;
  #released = false;

  constructor(limit: FairLimit, clientId: string) {
    this.#limit = limit;
    this.#clientId = clientId;
  }

  /** Returns false, and stays as it was, when there is no room or it has been released. */
  resize(size: number): boolean {
    if (this.#released) return false;
    // A large request is being read or decoded, a piece at a time.
    if (size > PIECE_BYTES) hurryEventLoop();
    if (size !== this.size && !this.#limit.take(this.#clientId, size - this.size)) return false;
    this.size = size;
    return true;
  }

  /** As `resize`. @throws TurnFailure (503) where that returns false. */
  resizeOrThrow(size: number): this {
    if (!this.resize(size)) throw tooManyBytesInFlight();
    return this;
  }

  /** Final, so that work which outlives its client cannot take the room again. */
  release(): void {
    this.resize(0);
    this.#released = true;
  }
}
