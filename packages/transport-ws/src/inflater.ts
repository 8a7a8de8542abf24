import { constants, createInflateRaw, type InflateRaw } from "node:zlib";
import { joinBytes } from "@turnpike/core";
import { EVENT_TOO_LARGE } from "./socket-failures.js";

/** Node has no public way to inflate a stream synchronously. These are the parts behind its own `inflateRawSync`. */
interface SyncStream extends InflateRaw {
  readonly _handle: {
    writeSync(flush: number, input: Buffer, at: number, length: number, output: Buffer, to: number, room: number): void;
  };
  /** After a write: the room left in the output, and the input left unread. */
  readonly _writeState: { readonly 0: number; readonly 1: number };
}

export interface InflaterOptions {
  readonly windowBits: number;
  /** Whether a message may refer to those before it. */
  readonly takesContextOver: boolean;
  readonly maxMessageBytes: number;
}

type Done = (error: Error | null, inflated?: Buffer) => void;

const FLUSH_MARK = Buffer.from([0x00, 0x00, 0xff, 0xff]);
const SLAB_BYTES = 64 * 1024;
/** After this much output, other sockets get a turn. */
const SLICE_BYTES = 2 * 1024 * 1024;
/** Deflate cannot shrink anything by more than this. */
const MAX_RATIO = 1032;

/** All sockets inflate into one slab, so an event is a view and no socket owns a buffer. A full slab is never reused. */
let slab = Buffer.alloc(0);
let slabUsed = 0;

/**
 * Inflates one socket's messages on the main thread. Between messages it holds zlib's window and tables alone.
 * A sender that takes no context over never refers to the window, so it needs no other treatment.
 */
export class Inflater {
  readonly #options: InflaterOptions;
  #stream: SyncStream | undefined;
  #messageBytes = 0;
  #bytesSinceYield = 0;
  #isMidMessage = false;
  #isClosed = false;

  constructor(options: InflaterOptions) {
    this.#options = options;
  }

  /** Inflates one frame. It calls back at once, except now and then in a large amount of output. */
  inflate(frame: Buffer, isLast: boolean, done: Done): void {
    this.#isMidMessage = true;
    this.#run(isLast ? Buffer.concat([frame, FLUSH_MARK]) : frame, isLast, [], done);
  }

  /** Whether `inflate` is sure to call back at once for this frame, whatever it holds. */
  canInflateAtOnce(frame: Buffer): boolean {
    return this.#bytesSinceYield + (frame.length + FLUSH_MARK.length) * MAX_RATIO < SLICE_BYTES;
  }

  /** Frees zlib's state until the next message, unless that could need it. */
  shrink(): void {
    if (this.#isMidMessage || this.#options.takesContextOver) return;
    this.#stream?.close();
    this.#stream = undefined;
  }

  close(): void {
    this.#isClosed = true;
    this.#stream?.close();
  }

  #run(input: Buffer, isLast: boolean, pieces: Buffer[], done: Done): void {
    if (this.#isClosed) return;
    this.#stream ??= openStream(this.#options.windowBits);
    const stream = this.#stream;
    while (this.#bytesSinceYield < SLICE_BYTES) {
      const unread = this.#step(stream, input, pieces);
      const error = stream.errored ?? (this.#messageBytes > this.#options.maxMessageBytes ? tooLarge() : undefined);
      if (error) {
        done(error);
        return;
      }
      if (slabUsed === slab.length) {
        input = input.subarray(input.length - unread);
      } else if (unread > 0 && unread === input.length && this.#messageBytes === 0) {
        // zlib takes nothing more once the sender has ended its stream, which RFC 7692 lets any message do.
        stream.reset();
      } else {
        this.#isMidMessage = !isLast;
        if (isLast) this.#messageBytes = 0;
        done(null, joinBytes(pieces));
        return;
      }
    }
    this.#bytesSinceYield = 0;
    setImmediate(() => this.#run(input, isLast, pieces, done));
  }

  /** Inflates until the input is used up or the slab is full, and returns how much input is left. */
  #step(stream: SyncStream, input: Buffer, pieces: Buffer[]): number {
    if (slabUsed === slab.length) [slab, slabUsed] = [Buffer.allocUnsafeSlow(SLAB_BYTES), 0];
    const room = slab.length - slabUsed;
    stream._handle.writeSync(constants.Z_SYNC_FLUSH, input, 0, input.length, slab, slabUsed, room);
    const written = stream.errored ? 0 : room - stream._writeState[0];
    if (written > 0) pieces.push(slab.subarray(slabUsed, slabUsed + written));
    slabUsed += written;
    this.#messageBytes += written;
    this.#bytesSinceYield += written;
    return stream._writeState[1];
  }
}

function openStream(windowBits: number): SyncStream {
  // The stream's own buffer is never used, and its errors are read from `errored`.
  return createInflateRaw({ windowBits, chunkSize: constants.Z_MIN_CHUNK }).on("error", () => {}) as SyncStream;
}

function tooLarge(): Error {
  return Object.assign(new RangeError("The inflated message is too large"), { code: EVENT_TOO_LARGE });
}
