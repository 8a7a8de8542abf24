import { isSimpleEscape, leap } from "./string-leap.js";

/** Where one member of an object lies. */
export interface Span {
  readonly start: number;
  readonly keyEnd: number;
  readonly valueStart: number;
  readonly end: number;
}

/** Hears where each value lies, in the order of their first bytes. */
export interface ValueListener {
  /** `keyStart` is 0 for an element of an array. What it returns is given to `closed`. */
  opened(start: number, keyStart: number): number;
  closed(token: number, end: number): void;
}

export const DEFAULT_MAX_JSON_DEPTH = 256;

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
export const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
export const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
/** Up to this many keys, comparing each pair in place is cheaper than decoding them into a set. */
const FEW_KEYS = 16;

/**
 * Checks JSON in place and says where its top-level parts lie, without building any value.
 * It accepts what `JSON.parse` accepts, less deep nesting and repeated keys, which parsers read in different ways.
 * Faults are `SyntaxError`s that give a position and never quote a value.
 */
export class Scanner {
  readonly #bytes: Buffer;
  readonly #words: DataView;
  readonly #maxDepth: number;
  readonly #maxValues: number;
  readonly #listener: ValueListener | undefined;
  /** Start and end of each key of the objects that are open, up to `#keyCount`. */
  readonly #keys: number[] = [];
  #keyCount = 0;
  #escapes = 0;
  #values = 1;

  constructor(
    bytes: Buffer,
    maxDepth: number = DEFAULT_MAX_JSON_DEPTH,
    maxValues: number = Infinity,
    listener?: ValueListener,
  ) {
    this.#bytes = bytes;
    this.#words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.#maxDepth = maxDepth;
    this.#maxValues = maxValues;
    this.#listener = listener;
  }

  /** Visits each member of the object that fills the bytes. */
  members(visit: (member: Span) => void): void {
    const start = this.#skipSpace(0);
    if (this.#bytes[start] !== OPEN_OBJECT) this.#fail("a JSON object", start);
    const end = this.#skipSpace(this.#object(start, 1, visit));
    if (end !== this.#bytes.length) this.#fail("the end of the JSON", end);
  }

  /** Yields the elements of a checked array, given without its brackets, reading no further than is asked for. */
  *elements(): Generator<Buffer> {
    const bytes = this.#bytes;
    let at = this.#skipSpace(0);
    while (at < bytes.length) {
      const end = this.#value(at, 1);
      yield bytes.subarray(at, end);
      at = this.#skipSpace(end);
      if (bytes[at] === COMMA) at = this.#skipSpace(at + 1);
    }
  }

  /** The text of the string that lies from `start` to `end`, quotes included. */
  text(start: number, end: number): string {
    const inner = this.#bytes.toString("utf8", start + 1, end - 1);
    return inner.includes("\\") ? JSON.parse(`"${inner}"`) : inner;
  }

  #innerValue(at: number, depth: number, keyStart: number): number {
    if (!this.#listener) return this.#value(at, depth);
    const token = this.#listener.opened(at, keyStart);
    const end = this.#value(at, depth);
    this.#listener.closed(token, end);
    return end;
  }

  #value(at: number, depth: number): number {
    if (++this.#values > this.#maxValues) throw new SyntaxError(`more than ${this.#maxValues} values by byte ${at}`);
    switch (this.#bytes[at]) {
      case QUOTE:
        return this.#string(at, true);
      case OPEN_OBJECT:
        return this.#object(at, depth + 1);
      case OPEN_ARRAY:
        return this.#array(at, depth + 1);
      case 0x74:
        return this.#literal(at, "true");
      case 0x66:
        return this.#literal(at, "false");
      case 0x6e:
        return this.#literal(at, "null");
      default:
        return this.#number(at);
    }
  }

  #object(open: number, depth: number, visit?: (member: Span) => void): number {
    const bytes = this.#bytes;
    let at = this.#enter(open, depth);
    if (bytes[at] === CLOSE_OBJECT) return at + 1;
    const firstKey = this.#keyCount;
    let hasEscapedKey = false;
    for (;;) {
      if (bytes[at] !== QUOTE) this.#fail("a key in double quotes", at);
      const escapes = this.#escapes;
      const keyEnd = this.#string(at, false);
      hasEscapedKey ||= escapes !== this.#escapes;
      this.#keys[this.#keyCount++] = at;
      this.#keys[this.#keyCount++] = keyEnd;
      const colon = this.#skipSpace(keyEnd);
      if (bytes[colon] !== COLON) this.#fail('":"', colon);
      const valueStart = this.#skipSpace(colon + 1);
      const end = this.#innerValue(valueStart, depth, at);
      visit?.({ start: at, keyEnd, valueStart, end });
      at = this.#skipSpace(end);
      if (bytes[at] === CLOSE_OBJECT) break;
      if (bytes[at] !== COMMA) this.#fail('"," or "}"', at);
      at = this.#skipSpace(at + 1);
    }
    if (hasEscapedKey || this.#mayRepeatKey(firstKey)) this.#refuseRepeatedKey(firstKey);
    this.#keyCount = firstKey;
    return at + 1;
  }

  #array(open: number, depth: number): number {
    const bytes = this.#bytes;
    let at = this.#enter(open, depth);
    if (bytes[at] === CLOSE_ARRAY) return at + 1;
    for (;;) {
      at = this.#skipSpace(this.#innerValue(at, depth, 0));
      if (bytes[at] === CLOSE_ARRAY) return at + 1;
      if (bytes[at] !== COMMA) this.#fail('"," or "]"', at);
      at = this.#skipSpace(at + 1);
    }
  }

  #enter(open: number, depth: number): number {
    if (depth > this.#maxDepth) throw new SyntaxError(`nested deeper than ${this.#maxDepth} levels at byte ${open}`);
    return this.#skipSpace(open + 1);
  }

  /** With `leaps` it is fast on a long string, but does not count every escape. */
  #string(open: number, leaps: boolean): number {
    const bytes = this.#bytes;
    let at = open + 1;
    for (;;) {
      if (leaps) at = leap(this.#words, at, bytes.length);
      for (const stop = at + 9; at < stop; ) {
        if (at >= bytes.length) this.#fail("a closing quote", at);
        const byte = bytes[at] as number;
        if (byte === QUOTE) return at + 1;
        if (byte < 0x20) this.#fail("a closing quote, or an escape in place of a control character", at);
        at = byte === BACKSLASH ? this.#escape(at + 1) : at + 1;
      }
    }
  }

  #escape(at: number): number {
    const bytes = this.#bytes;
    this.#escapes++;
    if (isSimpleEscape(bytes[at])) return at + 1;
    if (bytes[at] !== 0x75) this.#fail("a valid escape", at);
    for (let digit = at + 1; digit < at + 5; digit++) {
      const letter = (bytes[digit] ?? 0) | 0x20;
      if (!this.#isDigit(digit) && (letter < 0x61 || letter > 0x66)) this.#fail("a hexadecimal digit", digit);
    }
    return at + 5;
  }

  #number(start: number): number {
    const bytes = this.#bytes;
    let at = bytes[start] === 0x2d ? start + 1 : start;
    if (!this.#isDigit(at)) this.#fail("a value", start);
    at = bytes[at] === 0x30 ? at + 1 : this.#digits(at);
    if (bytes[at] === 0x2e) at = this.#digits(at + 1);
    if (bytes[at] !== 0x65 && bytes[at] !== 0x45) return at;
    return this.#digits(bytes[at + 1] === 0x2b || bytes[at + 1] === 0x2d ? at + 2 : at + 1);
  }

  #digits(start: number): number {
    let at = start;
    while (this.#isDigit(at)) at++;
    return at > start ? at : this.#fail("a digit", at);
  }

  #isDigit(at: number): boolean {
    const byte = this.#bytes[at] ?? 0;
    return byte >= 0x30 && byte <= 0x39;
  }

  #literal(at: number, word: string): number {
    for (let index = 1; index < word.length; index++) {
      if (this.#bytes[at + index] !== word.charCodeAt(index)) this.#fail("a value", at);
    }
    return at + word.length;
  }

  #skipSpace(start: number): number {
    const bytes = this.#bytes;
    let at = start;
    while (at < bytes.length) {
      const byte = bytes[at];
      if (byte !== 0x20 && byte !== 0x0a && byte !== 0x0d && byte !== 0x09) break;
      at++;
    }
    return at;
  }

  #mayRepeatKey(first: number): boolean {
    const keys = this.#keys;
    const bytes = this.#bytes;
    if (this.#keyCount - first > 2 * FEW_KEYS) return true;
    for (let one = first + 2; one < this.#keyCount; one += 2) {
      const start = keys[one] as number;
      const length = (keys[one + 1] as number) - start;
      for (let other = first; other < one; other += 2) {
        const otherStart = keys[other] as number;
        let same = 1;
        while (same < length && bytes[start + same] === bytes[otherStart + same]) same++;
        if (same === length) return true;
      }
    }
    return false;
  }

  #refuseRepeatedKey(first: number): void {
    const seen = new Set<string>();
    for (let index = first; index < this.#keyCount; index += 2) {
      const start = this.#keys[index] as number;
      const key = this.text(start, this.#keys[index + 1] as number);
      if (seen.has(key))
        throw new SyntaxError(`the key ${JSON.stringify(key.slice(0, 64))} is repeated at byte ${start}`);
      seen.add(key);
    }
  }

  #fail(expected: string, at: number): never {
    throw new SyntaxError(`expected ${expected} ${at < this.#bytes.length ? `at byte ${at}` : "before the end"}`);
  }
}
