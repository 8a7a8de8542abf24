import type { Writable } from "node:stream";
import type { WebSocket } from "ws";
import { deflateFragment } from "./deflate-fragment.js";
import { Inflater } from "./inflater.js";
import type { ShortFrames } from "./short-frames.js";

type Codec = (data: Buffer, fin: boolean, callback: (error: Error | null, result?: Buffer) => void) => void;

// These two are the private parts of ws that Turnpike relies on. No other file touches them.
interface Receiver extends Writable {
  readonly _state: number;
  readonly _bufferedBytes: number;
  readonly _fragmented: number;
}

interface Extension {
  readonly params: {
    readonly client_max_window_bits?: number;
    readonly server_max_window_bits?: number;
    readonly server_no_context_takeover?: true;
  };
  compress: Codec;
  decompress: Codec;
  cleanup(): void;
}

const AWAITS_FRAME = 0;
const MAX_WINDOW_BITS = 15;
const NOW = Promise.resolve();

/**
 * Replaces the codec of an open client socket that agreed to permessage-deflate; ws still negotiates and frames.
 * Its own codec takes every event through the thread pool, and keeps a compressor for as long as the socket lives.
 */
export function replaceCompression(ws: WebSocket, maxEventBytes: number): Inflater {
  const { _extensions } = ws as unknown as { _extensions: { "permessage-deflate": Extension } };
  const extension = _extensions["permessage-deflate"];
  const { params } = extension;
  const inflater = new Inflater({
    windowBits: params.server_max_window_bits ?? MAX_WINDOW_BITS,
    takesContextOver: !params.server_no_context_takeover,
    maxMessageBytes: maxEventBytes,
  });

  extension.compress = (data, fin, callback) =>
    callback(null, deflateFragment(data, fin, params.client_max_window_bits ?? MAX_WINDOW_BITS));
  // ws's read loop cannot be re-entered, so the answer waits for a microtask. A promise is the cheapest way to one.
  extension.decompress = (data, fin, callback) => void NOW.then(() => inflater.inflate(data, fin, callback));
  extension.cleanup = () => inflater.close();
  return inflater;
}

/** Offers each read to `shortFrames` if it begins between two messages. ws gets whatever is left. */
export function readShortFramesFirst(ws: WebSocket, shortFrames: ShortFrames): void {
  const { _receiver: receiver } = ws as unknown as { _receiver: Receiver };
  const write = receiver.write.bind(receiver);
  receiver.write = (chunk: Buffer) => {
    const rest = isBetweenMessages(receiver) ? shortFrames.read(chunk) : 0;
    return rest === chunk.length || write(chunk.subarray(rest));
  };
}

function isBetweenMessages({ writable, writableLength, _state, _bufferedBytes, _fragmented }: Receiver): boolean {
  return writable && writableLength === 0 && _state === AWAITS_FRAME && _bufferedBytes === 0 && _fragmented === 0;
}
