import { addPiece } from "@turnpike/core";
import { oversizeFailure } from "./protocol-failure.js";

const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;
const COLON = 0x3a;
const BYTE_ORDER_MARK = 0xefbbbf;
/** What a line may hold besides its data: a byte order mark and `data: `. */
const MAX_PREFIX_BYTES = 9;
const JOINT = Buffer.from(" ");

/**
 * Splits a stream of server-sent events into each event's data, without decoding it. Data that arrived in one piece is
 * a view of that piece; any other is copied once. Several data lines are joined with a space, which means the same in
 * JSON as the line feed that the standard asks for, and keeps the event on one line for a client's stream.
 */
export class EventSplitter {
  readonly #maxBytes: number;
  readonly #onData: (data: Buffer) => void;
  /** The pieces of a line whose end has not come. */
  #openLine: Buffer[] = [];
  #openBytes = 0;
  #firstData: Buffer | undefined;
  #moreData: Buffer[] | undefined;
  #dataBytes = 0;
  #endedOnCr = false;
  #isFirstLine = true;

  constructor(maxBytes: number, onData: (data: Buffer) => void) {
    this.#maxBytes = maxBytes;
    this.#onData = onData;
  }

  /** @throws TurnFailure as soon as an event is known to be over the limit. */
  write(chunk: Buffer): void {
    const { length } = chunk;
    if (length === 0) return;
    let at = this.#endedOnCr && chunk[0] === LF ? 1 : 0;
    this.#endedOnCr = chunk[length - 1] === CR;
    // Each search is kept until it is passed, so no byte is searched twice for the same line end.
    let nextCr = -1;
    let nextLf = -1;
    while (at < length) {
      if (nextCr < at) nextCr = find(chunk, CR, at);
      if (nextLf < at) nextLf = chunk[at] === LF ? at : find(chunk, LF, at);
      const end = Math.min(nextCr, nextLf);
      if (end === length) {
        this.#keepOpen(chunk.subarray(at));
        return;
      }
      if (this.#openBytes === 0) this.#readLine(chunk, at, end);
      else this.#closeLine(chunk.subarray(at, end));
      at = end === nextCr && chunk[end + 1] === LF ? end + 2 : end + 1;
    }
  }

  /** At the end of the stream: the data of a last event that no blank line closed. It may be cut short. */
  rest(): Buffer | undefined {
    if (this.#openBytes > 0) this.#closeLine(Buffer.alloc(0));
    return this.#takeData();
  }

  #keepOpen(piece: Buffer): void {
    addPiece(this.#openLine, piece);
    this.#openBytes += piece.length;
    if (this.#dataBytes + this.#openBytes > this.#maxBytes + MAX_PREFIX_BYTES) throw oversizeFailure(this.#maxBytes);
  }

  #closeLine(lastPiece: Buffer): void {
    this.#keepOpen(lastPiece);
    const line = Buffer.concat(this.#openLine, this.#openBytes);
    this.#openLine = [];
    this.#openBytes = 0;
    this.#readLine(line, 0, line.length);
  }

  #readLine(bytes: Buffer, lineStart: number, end: number): void {
    const hasMark = this.#isFirstLine && end - lineStart >= 3 && bytes.readUIntBE(lineStart, 3) === BYTE_ORDER_MARK;
    const at = hasMark ? lineStart + 3 : lineStart;
    this.#isFirstLine = false;
    if (at === end) {
      const data = this.#takeData();
      if (data) this.#onData(data);
      return;
    }
    // Only `data` matters: the JSON names its own type, and a stream is never resumed by id.
    if (bytes[at] !== 0x64 || bytes[at + 1] !== 0x61 || bytes[at + 2] !== 0x74 || bytes[at + 3] !== 0x61) return;
    if (at + 4 < end && bytes[at + 4] !== COLON) return;
    this.#addData(bytes.subarray(Math.min(end, bytes[at + 5] === SPACE ? at + 6 : at + 5), end));
  }

  #addData(data: Buffer): void {
    if (this.#firstData === undefined) {
      this.#firstData = data;
    } else {
      this.#moreData ??= [this.#firstData];
      addPiece(this.#moreData, Buffer.concat([JOINT, data]));
      this.#dataBytes += JOINT.length;
    }
    this.#dataBytes += data.length;
    if (this.#dataBytes > this.#maxBytes) throw oversizeFailure(this.#maxBytes);
  }

  #takeData(): Buffer | undefined {
    const data = this.#moreData ? Buffer.concat(this.#moreData) : this.#firstData;
    this.#firstData = undefined;
    this.#moreData = undefined;
    this.#dataBytes = 0;
    return data;
  }
}

function find(chunk: Buffer, byte: number, from: number): number {
  const at = chunk.indexOf(byte, from);
  return at < 0 ? chunk.length : at;
}
