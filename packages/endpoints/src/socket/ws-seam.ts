import { constants, createInflateRaw, inflateRawSync } from "node:zlib";
import { joinBytes } from "@turnpike/core";
import * as ws from "ws";
import type { Coding } from "../body/coding.js";
import { RESERVE_AFTER_FRACTION } from "../body/read-body.js";
import { zlibCoding } from "../body/zlib.js";

const NOTHING = Buffer.alloc(0);
const LARGE_FRAME_BYTES = 1024 * 1024;
/** The state of a receiver that has a frame's header, and waits for the rest of its payload. */
const AWAITS_PAYLOAD = 4;

/** A permessage-deflate message has no final block. */
export const inflateMessage: Coding = zlibCoding(inflateRawSync, createInflateRaw, {
  finishFlush: constants.Z_SYNC_FLUSH,
});

/** `ws` exports it without types. For a frame that is not masked, it reads only the length of the data. */
const { Sender } = ws as unknown as {
  Sender: { frame(data: { length: number }, options: { opcode: number; fin: boolean }): [header: Buffer] };
};

/** The header of a frame from a server, for a payload that the caller writes itself. */
export function frameHeader(opcode: number, fin: boolean, length: number): Buffer {
  return Sender.frame({ length }, { opcode, fin })[0];
}

/** The private part of `ws` that the server relies on. No other file of the server touches it. */
interface Internals {
  readonly _receiver: {
    readonly _state: number;
    readonly _payloadLength: number;
    /** Of the message's frames so far, the announced one included. */
    readonly _totalPayloadLength: number;
    readonly _buffers: Buffer[];
    _bufferedBytes: number;
    _headIndex: number;
    _fragments: Buffer[];
    _write(chunk: Buffer, encoding: string, done: (error?: unknown) => void): void;
  };
  readonly _extensions: {
    "permessage-deflate"?: {
      decompress(data: Buffer, isLast: boolean, done: (error: unknown, inflated?: Buffer) => void): void;
    };
  };
}

export interface MessageReader {
  /** Whether there is room for a message of this many bytes. If not, the caller must drop the message. */
  reserve(bytes: number): boolean;
  inflate(message: Buffer): Promise<Buffer>;
}

/**
 * Takes over the parts of reading a message in which `ws` would hold more than the message.
 *
 * @returns A function that lets go of the message being read, which `ws` would keep until the connection has closed.
 * Nothing is read after it.
 */
export function readWith(socket: ws.WebSocket, { reserve, inflate }: MessageReader): () => void {
  const { _receiver: receiver, _extensions: extensions } = socket as unknown as Internals;
  const deflated: Buffer[] = [];
  gatherLargeFrames(receiver, reserve);
  inflateWith(extensions, deflated, inflate);
  return () => {
    receiver._write = (_chunk, _encoding, done) => done();
    receiver._buffers.length = receiver._bufferedBytes = receiver._headIndex = deflated.length = 0;
    receiver._fragments = [];
  };
}

/** Copies each read of a large frame into one buffer. `ws` would keep all the reads, and then join them. */
function gatherLargeFrames(receiver: Internals["_receiver"], reserve: MessageReader["reserve"]): void {
  const write = receiver._write.bind(receiver);
  let whole: Buffer | undefined;
  let filled = 0;
  receiver._write = (chunk, encoding, done) => {
    const { _state: state, _payloadLength: length, _bufferedBytes: arrived } = receiver;
    if (
      !whole &&
      state === AWAITS_PAYLOAD &&
      length >= LARGE_FRAME_BYTES &&
      arrived >= length * RESERVE_AFTER_FRACTION
    ) {
      if (!reserve(receiver._totalPayloadLength)) return done();
      whole = Buffer.allocUnsafe(length);
      filled = receiver._bufferedBytes = 0;
      for (const earlier of receiver._buffers.splice(0)) filled += earlier.copy(whole, filled);
    }
    if (!whole) return write(chunk, encoding, done);
    const rest = chunk.subarray(chunk.copy(whole, filled));
    filled += chunk.length;
    if (filled < whole.length) return done();
    const payload = whole;
    whole = undefined;
    write(payload, encoding, (error) =>
      error || rest.length === 0 ? done(error) : receiver._write(rest, encoding, done),
    );
  };
}

/**
 * Has `inflate` decode each compressed message in place of `ws`, which keeps a zlib stream for each socket for life
 * and holds a bomb's output up to the limit. It relies on `client_no_context_takeover`.
 */
function inflateWith(
  extensions: Internals["_extensions"],
  fragments: Buffer[],
  inflate: MessageReader["inflate"],
): void {
  const extension = extensions["permessage-deflate"];
  if (!extension) return;
  extension.decompress = (data, isLast, done) => {
    fragments.push(data);
    // `ws` expects the answer after the call has returned.
    if (!isLast) queueMicrotask(() => done(null, NOTHING));
    else inflate(joinBytes(fragments.splice(0))).then((inflated) => done(null, inflated), done);
  };
}
