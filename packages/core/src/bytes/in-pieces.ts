import { hurryEventLoop } from "../event-loop.js";
import { joinBytes } from "./json-object.js";

/** Small enough that copying, deflating or encrypting one piece holds the event loop for a few ms at most. */
export const PIECE_BYTES = 256 * 1024;

/** Regroups a body into pieces of one size, the last aside. A piece is a view of one chunk, unless it spans several. */
export function* inPieces(chunks: readonly Buffer[]): Generator<Buffer> {
  let parts: Buffer[] = [];
  let room = PIECE_BYTES;
  for (let rest of chunks) {
    while (rest.length > room) {
      if (room > 0) parts.push(rest.subarray(0, room));
      // Most callers take one piece in each iteration of the event loop.
      hurryEventLoop();
      yield joinBytes(parts);
      rest = rest.subarray(room);
      parts = [];
      room = PIECE_BYTES;
    }
    parts.push(rest);
    room -= rest.length;
  }
  yield joinBytes(parts);
}
