import { OPEN_OBJECT, Scanner, type ValueListener } from "./scanner.js";

export type JsonKind = "object" | "array" | "string" | "number" | "boolean" | "null";

const QUOTE = 0x22;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
/** By a value's first byte. */
const KINDS = Array.from({ length: 128 }, (): JsonKind => "number");
for (const [first, kind] of Object.entries({
  "{": "object",
  "[": "array",
  '"': "string",
  t: "boolean",
  f: "boolean",
  n: "null",
} as const)) {
  KINDS[first.charCodeAt(0)] = kind;
}

// Each value has four numbers in the table, and the values inside it follow.
const KEY_START = 0;
const START = 1;
const END = 2;
const NEXT_SIBLING = 3;
const ROW_LENGTH = 4;
const USUAL_BYTES_PER_VALUE = 50;

/** Where each value of a document lies, noted while the scanner checks it. */
class ValueTable implements ValueListener {
  rows: Int32Array;
  #length = 0;

  constructor(expectedValues: number) {
    this.rows = new Int32Array(expectedValues * ROW_LENGTH);
  }

  opened(start: number, keyStart: number): number {
    const row = this.#length;
    if (row === this.rows.length) {
      const larger = new Int32Array(row * 4);
      larger.set(this.rows);
      this.rows = larger;
    }
    this.rows[row + KEY_START] = keyStart;
    this.rows[row + START] = start;
    this.#length += ROW_LENGTH;
    return row;
  }

  closed(row: number, end: number): void {
    this.rows[row + END] = end;
    this.rows[row + NEXT_SIBLING] = this.#length;
  }
}

/**
 * One value of a JSON document that stays bytes. Where `JsonObject` scans again at each level that is read, a tree is
 * scanned once, so it suits code that visits all of a large document, such as a translation.
 */
export class JsonTree {
  readonly #source: Buffer;
  readonly #rows: Int32Array;
  readonly #row: number;

  private constructor(source: Buffer, rows: Int32Array, row: number) {
    this.#source = source;
    this.#rows = rows;
    this.#row = row;
  }

  /** @throws SyntaxError when the bytes are not one JSON object. */
  static scan(source: Buffer, maxDepth?: number, maxValues?: number): JsonTree {
    const table = new ValueTable(Math.min(16 + Math.ceil(source.length / USUAL_BYTES_PER_VALUE), 4096));
    const root = table.opened(source.indexOf(OPEN_OBJECT), 0);
    new Scanner(source, maxDepth, maxValues, table).members(() => {});
    table.closed(root, source.length);
    return new JsonTree(source, table.rows, root);
  }

  get kind(): JsonKind {
    return KINDS[this.#source[this.#cell(START)] as number] as JsonKind;
  }

  get byteLength(): number {
    return this.#cell(END) - this.#cell(START);
  }

  /** The value's JSON text, as a view of the source. */
  get raw(): Buffer {
    return this.#source.subarray(this.#cell(START), this.#cell(END));
  }

  /** The name that this value has in its object. */
  get key(): string {
    const colon = this.#source.lastIndexOf(COLON, this.#cell(START));
    return JSON.parse(this.#source.toString("utf8", this.#cell(KEY_START), colon));
  }

  parse(): unknown {
    const json = this.#source.toString("utf8", this.#cell(START), this.#cell(END));
    return json[0] === '"' && !json.includes("\\") ? json.slice(1, -1) : JSON.parse(json);
  }

  /** Whether it is this ASCII string, written without escapes. Nothing is decoded. */
  spells(text: string): boolean {
    const start = this.#cell(START);
    const isAsLong = this.#source[start] === QUOTE && this.byteLength === text.length + 2;
    return isAsLong && this.#matchLength(start + 1, text) === text.length;
  }

  /** The elements of an array, or the values of an object. */
  *children(): Generator<JsonTree> {
    const end = this.#cell(NEXT_SIBLING);
    for (let row = this.#row + ROW_LENGTH; row < end; row = this.#rows[row + NEXT_SIBLING] as number) {
      yield new JsonTree(this.#source, this.#rows, row);
    }
  }

  /** An object's value by its name, which must be ASCII. */
  field(name: string): JsonTree | undefined {
    if (this.#source[this.#cell(START)] !== OPEN_OBJECT) return undefined;
    const end = this.#cell(NEXT_SIBLING);
    for (let row = this.#row + ROW_LENGTH; row < end; row = this.#rows[row + NEXT_SIBLING] as number) {
      if (this.#hasName(row, name)) return new JsonTree(this.#source, this.#rows, row);
    }
    return undefined;
  }

  #hasName(row: number, name: string): boolean {
    const source = this.#source;
    const start = (this.#rows[row + KEY_START] as number) + 1;
    const same = this.#matchLength(start, name);
    if (source[start + same] === BACKSLASH) return new JsonTree(source, this.#rows, row).key === name;
    return same === name.length && source[start + same] === QUOTE;
  }

  #matchLength(start: number, text: string): number {
    let same = 0;
    while (same < text.length && this.#source[start + same] === text.charCodeAt(same)) same++;
    return same;
  }

  #cell(column: number): number {
    return this.#rows[this.#row + column] as number;
  }
}
