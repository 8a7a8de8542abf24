import { OPEN_OBJECT, Scanner, type Span } from "./scanner.js";

/** A JSON value as pieces of text, made only when it is needed. */
export type LazyBytes = () => readonly Buffer[];

/** A top level wider than this is no request or event, and would cost memory out of proportion. */
const MAX_FIELDS = 1024;
const OPEN = Buffer.from("{");
const COMMA = Buffer.from(",");
const CLOSE = Buffer.from("}");

export interface JsonFields {
  readonly source: Buffer;
  readonly spans: ReadonlyMap<string, Span>;
  /** Fields that differ from the source. `undefined` removes one. */
  readonly edits: ReadonlyMap<string, LazyBytes | undefined>;
}

const NO_EDITS: JsonFields["edits"] = new Map();

/** @throws SyntaxError when the bytes are not one JSON object. */
export function scanFields(source: Buffer, maxDepth?: number, maxValues?: number): JsonFields {
  return fieldsOf(source, new Scanner(source, maxDepth, maxValues), MAX_FIELDS);
}

/** The object that a value inside accepted JSON is, if it is one. No limit applies a second time. */
export function innerObject(raw: Buffer | undefined): JsonObject | undefined {
  if (raw?.[0] !== OPEN_OBJECT) return undefined;
  return new JsonObject(fieldsOf(raw, new Scanner(raw, Infinity), Infinity));
}

function fieldsOf(source: Buffer, scanner: Scanner, maxFields: number): JsonFields {
  const spans = new Map<string, Span>();
  scanner.members((span) => {
    if (spans.size === maxFields) throw new SyntaxError(`more than ${maxFields} top-level fields`);
    spans.set(scanner.text(span.start, span.keyEnd), span);
  });
  return { source, spans, edits: NO_EDITS };
}

/** Joins pieces, without copying a lone one. */
export function joinBytes(chunks: readonly Buffer[]): Buffer {
  return chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
}

/**
 * An immutable JSON object that stays bytes. A field is parsed only when it is read,
 * and a change splices the text, so every other field goes on exactly as it came.
 */
export class JsonObject {
  readonly #fields: JsonFields;

  constructor(fields: JsonFields) {
    this.#fields = fields;
  }

  has(key: string): boolean {
    const { spans, edits } = this.#fields;
    return edits.has(key) ? edits.get(key) !== undefined : spans.has(key);
  }

  keys(): string[] {
    const { spans, edits } = this.#fields;
    return [...new Set([...spans.keys(), ...edits.keys()])].filter((key) => this.has(key));
  }

  /** Parses one field. Each call gives a fresh value; to change the field, use `with`. */
  get<Value = unknown>(key: string): Value | undefined {
    const { source, spans, edits } = this.#fields;
    if (edits.has(key)) return this.has(key) ? JSON.parse(String(this.raw(key))) : undefined;
    const span = spans.get(key);
    return span && JSON.parse(source.toString("utf8", span.valueStart, span.end));
  }

  /** One field's JSON text. */
  raw(key: string): Buffer | undefined {
    const { source, spans, edits } = this.#fields;
    const edit = edits.get(key);
    if (edits.has(key)) return edit && joinBytes(edit());
    const span = spans.get(key);
    return span && source.subarray(span.valueStart, span.end);
  }

  /** The same in the pieces that it is made of, so nothing is copied. An absent field has none. */
  rawPieces(key: string): readonly Buffer[] {
    return this.#fields.edits.get(key)?.() ?? (this.has(key) ? [this.raw(key) as Buffer] : []);
  }

  /** A field that holds an object, still as bytes. */
  object(key: string): JsonObject | undefined {
    return innerObject(this.raw(key));
  }

  /** A copy with these fields set, or removed where the value is `undefined`. */
  with(changes: Readonly<Record<string, unknown>>): this {
    let edits: Map<string, LazyBytes | undefined> | undefined;
    for (const key of Object.keys(changes)) {
      const value = changes[key];
      if (value === undefined && !this.has(key)) continue;
      const chunks = value === undefined ? undefined : [Buffer.from(JSON.stringify(value))];
      edits ??= new Map(this.#fields.edits);
      edits.set(key, chunks && (() => chunks));
    }
    return edits ? this.#edited(edits) : this;
  }

  /** A copy with one field set to JSON text that the caller vouches for. */
  withRaw(key: string, bytes: LazyBytes): this {
    return this.#edited(new Map(this.#fields.edits).set(key, bytes));
  }

  /** A copy with these fields as they are in `other`. */
  withFieldsOf(other: JsonObject, keys: readonly string[]): this {
    const edits = new Map(this.#fields.edits);
    const sameSource = other.#fields.source === this.#fields.source;
    for (const key of keys) {
      if (sameSource && !other.#fields.edits.has(key)) edits.delete(key);
      else edits.set(key, other.has(key) ? () => other.rawPieces(key) : undefined);
    }
    return this.#edited(edits);
  }

  /** Whether a field was left alone between `other` and this copy of it. No bytes are compared. */
  sharesField(other: JsonObject, key: string): boolean {
    const mine = this.#fields;
    const theirs = other.#fields;
    const sameEdit = mine.edits.has(key) === theirs.edits.has(key) && mine.edits.get(key) === theirs.edits.get(key);
    return mine.source === theirs.source && sameEdit;
  }

  /** The JSON text as views of the source and of the changes. Nothing is copied. */
  chunks(): Buffer[] {
    const { source, spans, edits } = this.#fields;
    if (edits.size === 0) return [source];
    const chunks: Buffer[] = [];
    let runStart = -1;
    let runEnd = -1;
    const separator = (): Buffer => (chunks.length === 0 ? OPEN : COMMA);
    const endRun = (): void => {
      if (runStart >= 0) chunks.push(separator(), source.subarray(runStart, runEnd));
      runStart = -1;
    };
    const addEdit = (key: string, edit: LazyBytes | undefined): void => {
      endRun();
      if (!edit) return;
      chunks.push(separator(), Buffer.from(`${JSON.stringify(key)}:`));
      for (const chunk of edit()) chunks.push(chunk);
    };
    for (const [key, span] of spans) {
      if (edits.has(key)) addEdit(key, edits.get(key));
      else [runStart, runEnd] = [runStart < 0 ? span.start : runStart, span.end];
    }
    endRun();
    for (const [key, edit] of edits) if (!spans.has(key)) addEdit(key, edit);
    return chunks.length === 0 ? [OPEN, CLOSE] : [...chunks, CLOSE];
  }

  bytes(): Buffer {
    return joinBytes(this.chunks());
  }

  /** Parses the whole object. */
  toJSON(): Record<string, unknown> {
    return JSON.parse(String(this.bytes()));
  }

  #edited(edits: JsonFields["edits"]): this {
    const { source, spans } = this.#fields;
    return new (this.constructor as new (fields: JsonFields) => this)({ source, spans, edits });
  }
}
