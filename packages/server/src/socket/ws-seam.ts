import { constants, createInflateRaw, inflateRawSync } from "node:zlib";
import { joinBytes } from "@turnpike/core";
import * as ws from "ws";
import type { Coding } from "../body/coding.js";
import { zlibCoding } from "../body/zlib.js";

const NOTHING = Buffer.alloc(0);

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
interface WithExtensions {
  readonly _extensions: {
    "permessage-deflate"?: {
      decompress(data: Buffer, isLast: boolean, done: (error: unknown, inflated?: Buffer) => void): void;
    };
  };
}

/**
 * Has `inflate` decode each compressed message in place of `ws`, which keeps a zlib stream for each socket for life
 * and holds a bomb's output up to the limit. It relies on `client_no_context_takeover`.
 */
export function inflateWith(socket: ws.WebSocket, inflate: (message: Buffer) => Promise<Buffer>): void {
  const extension = (socket as unknown as WithExtensions)._extensions["permessage-deflate"];
  if (!extension) return;
  const fragments: Buffer[] = [];
  extension.decompress = (data, isLast, done) => {
    fragments.push(data);
    // `ws` expects the answer after the call has returned.
    if (!isLast) queueMicrotask(() => done(null, NOTHING));
    else inflate(joinBytes(fragments.splice(0))).then((inflated) => done(null, inflated), done);
  };
}
