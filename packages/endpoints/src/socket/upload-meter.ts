import { hurryEventLoop, PIECE_BYTES, refusal, type TurnFailure } from "@turnpike/core";
import type { InFlightBytes } from "../limits/fair-limit.js";
import { tooManyBytesInFlight, uploadTooSlow } from "../refusals.js";

/** Less than one read is not counted, so that a pong or an interrupt gets through when the gateway is full. */
const UNCOUNTED_BYTES = 64 * 1024;
const CONTROL_HEADER_BYTES = 6;
/** Pings and pongs are not counted as an upload, though between fragments they are held with it. */
const MAX_CONTROLS_A_BEAT = 1000;

/** Measures the message that a socket is reading, of which `ws` tells nothing. A count past a limit gives the refusal. */
export class UploadMeter {
  readonly inFlight: InFlightBytes;
  #bytes = 0;
  #startedAt: number | undefined;
  #elapsedMs = 0;
  #controlsThisBeat = 0;

  constructor(inFlight: InFlightBytes) {
    this.inFlight = inFlight;
  }

  countBytes(bytes: number): TurnFailure | undefined {
    if (this.#bytes === 0) this.#startedAt = performance.now();
    this.#bytes += bytes;
    if (this.#bytes > PIECE_BYTES) hurryEventLoop();
    return this.reserve(this.#bytes);
  }

  /** Holds room for a message of at least this size. */
  reserve(bytes: number): TurnFailure | undefined {
    const fits = bytes <= Math.max(UNCOUNTED_BYTES, this.inFlight.size) || this.inFlight.resize(bytes);
    return fits ? undefined : tooManyBytesInFlight();
  }

  countControl(payload: Buffer): TurnFailure | undefined {
    this.#bytes = Math.max(0, this.#bytes - CONTROL_HEADER_BYTES - payload.length);
    if (++this.#controlsThisBeat <= MAX_CONTROLS_A_BEAT) return undefined;
    return refusal(429, "too_many_pings", "This socket sends too many pings. One every few seconds is enough.");
  }

  /** Call at each heartbeat, with the time since the last one in which the client could send. */
  countTime(elapsedMs: number, maxMs: number): TurnFailure | undefined {
    const isLate = this.#bytes > 0 && this.#elapsedMs >= maxMs;
    this.#controlsThisBeat = 0;
    this.#elapsedMs = this.#bytes > 0 ? this.#elapsedMs + elapsedMs : 0;
    return isLate ? uploadTooSlow(maxMs) : undefined;
  }

  /** Returns how long the message took to arrive. */
  endMessage(): number {
    const uploadMs = this.#startedAt === undefined ? 0 : Math.round(performance.now() - this.#startedAt);
    this.#startedAt = undefined;
    this.#bytes = 0;
    this.#elapsedMs = 0;
    this.inFlight.resize(0);
    return uploadMs;
  }
}
