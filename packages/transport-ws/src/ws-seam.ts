import type { WebSocket } from "ws";
import { deflateFragment } from "./deflate-fragment.js";
import { Inflater } from "./inflater.js";

type Codec = (data: Buffer, fin: boolean, callback: (error: Error | null, result?: Buffer) => void) => void;

/** The private parts of ws that Turnpike relies on. No other file touches them. */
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

const MAX_WINDOW_BITS = 15;
const NOW = Promise.resolve();

/**
 * Replaces the codec of an open client socket that agreed to permessage-deflate; ws still negotiates and frames.
 * Its own codec takes every event through the thread pool, and keeps a compressor for as long as the socket lives.
 * Returns the function that frees whatever an idle socket can do without.
 */
export function replaceCompression(ws: WebSocket, maxEventBytes: number): () => void {
  const { _extensions } = ws as unknown as { _extensions: { "permessage-deflate": Extension } };
  const extension = _extensions["permessage-deflate"];
  const { params } = extension;
  const inflater = new Inflater({
    windowBits: params.server_max_window_bits ?? MAX_WINDOW_BITS,
    maxMessageBytes: maxEventBytes,
  });

  extension.compress = (data, fin, callback) =>
    callback(null, deflateFragment(data, fin, params.client_max_window_bits ?? MAX_WINDOW_BITS));
  // ws's read loop cannot be re-entered, so the answer waits for a microtask. A promise is the cheapest way to one.
  extension.decompress = (data, fin, callback) => void NOW.then(() => inflater.inflate(data, fin, callback));
  extension.cleanup = () => inflater.close();
  return () => params.server_no_context_takeover && inflater.forget();
}
