import { JsonTree } from "@turnpike/core";

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const SPACE = 0x20;
const TILDE = 0x7e;
/** The letters of `\t`, `\n` and `\r`, the only control characters that JSON text can hold. */
const ESCAPE_LETTERS: Readonly<Record<number, number>> = { 9: 0x74, 10: 0x6e, 13: 0x72 };

/** One string made of several, of which the client's are never decoded. */
export class JoinedText {
  readonly parts: readonly (string | JsonTree)[];

  constructor(...parts: (string | JsonTree)[]) {
    this.parts = parts;
  }
}

/** A string that holds a value's JSON text, as the `arguments` of a call do. */
export class QuotedJson {
  readonly value: JsonTree;

  constructor(value: JsonTree) {
    this.value = value;
  }
}

export type Text = string | JsonTree | JoinedText | QuotedJson;

/** A value of the SDK's type `T`, any part of which may still be the client's bytes. */
export type Unparsed<T> =
  | JsonTree
  | (T extends string
      ? T | (string extends T ? Text : never)
      : T extends object
        ? { [Key in keyof T]: Unparsed<T[Key]> | (undefined extends T[Key] ? undefined : never) }
        : T);

/** Writes JSON as `JSON.stringify` would, but copies a `JsonTree`, or a Buffer of JSON text, without reading it. */
export class JsonWriter {
  #buffer: Buffer;
  #length = 0;

  constructor(expectedBytes: number) {
    this.#buffer = Buffer.allocUnsafe(expectedBytes);
  }

  static bytesOf(value: unknown): Buffer {
    const writer = new JsonWriter(1024);
    writer.value(value);
    return writer.bytes;
  }

  get length(): number {
    return this.#length;
  }

  /** All that has been written. */
  get bytes(): Buffer {
    return this.#buffer.subarray(0, this.#length);
  }

  value(value: unknown): void {
    if (typeof value === "string") this.#string(value);
    else if (typeof value !== "object" || value === null) this.syntax(JSON.stringify(value));
    else if (value instanceof JsonTree) this.#copy(value.raw);
    else if (value instanceof JoinedText) this.#joined(value);
    else if (value instanceof QuotedJson) this.#quoted(value.value.raw);
    else if (Buffer.isBuffer(value)) this.#copy(value);
    else if (Array.isArray(value)) this.#array(value);
    else this.#object(value as Record<string, unknown>);
  }

  /** Adds a few ASCII characters, such as a bracket or a number. */
  syntax(text: string): void {
    const buffer = this.#reserve(text.length);
    for (let index = 0; index < text.length; index++) buffer[this.#length++] = text.charCodeAt(index);
  }

  /** Most are keys and types with nothing to escape, which a loop writes faster than a call into Node does. */
  #string(text: string): void {
    const buffer = this.#reserve(text.length + 2);
    let at = this.#length;
    buffer[at++] = QUOTE;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code < SPACE || code > TILDE || code === QUOTE || code === BACKSLASH) {
        this.#copy(Buffer.from(JSON.stringify(text)));
        return;
      }
      buffer[at++] = code;
    }
    buffer[at++] = QUOTE;
    this.#length = at;
  }

  #array(elements: readonly unknown[]): void {
    this.syntax("[");
    for (const [index, element] of elements.entries()) {
      if (index > 0) this.syntax(",");
      this.value(element);
    }
    this.syntax("]");
  }

  #object(fields: Readonly<Record<string, unknown>>): void {
    let separator = "{";
    for (const key of Object.keys(fields)) {
      if (fields[key] === undefined) continue;
      this.syntax(separator);
      this.#string(key);
      this.syntax(":");
      this.value(fields[key]);
      separator = ",";
    }
    this.syntax(separator === "{" ? "{}" : "}");
  }

  #joined({ parts }: JoinedText): void {
    this.syntax('"');
    for (const part of parts) {
      const json = typeof part === "string" ? Buffer.from(JSON.stringify(part)) : part.raw;
      this.#copy(json.subarray(1, -1));
    }
    this.syntax('"');
  }

  #quoted(json: Buffer): void {
    const buffer = this.#reserve(json.length * 2 + 2);
    let at = this.#length;
    buffer[at++] = QUOTE;
    for (let index = 0; index < json.length; index++) {
      const byte = json[index] as number;
      if (byte === QUOTE || byte === BACKSLASH || byte < SPACE) buffer[at++] = BACKSLASH;
      buffer[at++] = byte < SPACE ? (ESCAPE_LETTERS[byte] as number) : byte;
    }
    buffer[at++] = QUOTE;
    this.#length = at;
  }

  #copy(bytes: Buffer): void {
    this.#reserve(bytes.length).set(bytes, this.#length);
    this.#length += bytes.length;
  }

  #reserve(bytes: number): Buffer {
    if (this.#length + bytes > this.#buffer.length) {
      const larger = Buffer.allocUnsafe(Math.ceil((this.#length + bytes) * 1.5));
      larger.set(this.bytes);
      this.#buffer = larger;
    }
    return this.#buffer;
  }
}
