import { type DialectRequest, type JsonKind, JsonTree, refusal, scanRequest, type TurnFailure } from "@turnpike/core";

/** For the strings that are decoded, such as types, names and ids. Content is only copied, and may be of any size. */
const MAX_NAME_BYTES = 4096;
const MAX_UNREAD_NAMES = 16;
const MAX_UNREAD_NAME_LENGTH = 64;
const KIND_NAMES: Readonly<Record<JsonKind, string>> = {
  object: "an object",
  array: "a list",
  string: "a string",
  number: "a number",
  boolean: "true or false",
  null: "null",
};

/** A value in a client's request. Each way of reading it checks its type, and a fault is a 400 that gives its path. */
export class Field {
  readonly tree: JsonTree;
  readonly #parent: Field | undefined;
  readonly #step: string | number;
  /** The names that `get` has found. Only the body keeps them. */
  readonly #read: Set<string> | undefined;

  private constructor(tree: JsonTree, parent: Field | undefined, step: string | number) {
    this.tree = tree;
    this.#parent = parent;
    this.#step = step;
    this.#read = parent ? undefined : new Set();
  }

  static bodyOf({ body, maxJsonDepth }: DialectRequest): Field {
    return new Field(scanRequest(body, maxJsonDepth, JsonTree.scan), undefined, "");
  }

  get isString(): boolean {
    return this.tree.kind === "string";
  }

  /** Whether it is `""`, `[]` or `{}`. */
  get isEmpty(): boolean {
    const { kind } = this.tree;
    if (kind === "string") return this.tree.byteLength === 2;
    return (kind === "array" || kind === "object") && this.tree.children().next().done === true;
  }

  /** An optional field of this object. Null counts as left out, since many clients write every field. */
  get(name: string): Field | undefined {
    const found = this.as("object").field(name);
    if (!found || found.kind === "null") return undefined;
    this.#read?.add(name);
    return new Field(found, this, name);
  }

  /** The body's fields that nothing has read. They are for logs, so their number and length are limited. */
  unread(): string[] {
    const names: string[] = [];
    for (const { key, kind } of this.tree.children()) {
      if (kind !== "null" && key.length <= MAX_UNREAD_NAME_LENGTH && !this.#read?.has(key)) names.push(key);
      if (names.length === MAX_UNREAD_NAMES) break;
    }
    return names;
  }

  /** A required field of this object. */
  need(name: string): Field {
    const found = this.get(name);
    if (found) return found;
    const path = this.#pathTo(name);
    throw refusal(400, "missing_required_parameter", `"${path}" is required.`, path);
  }

  *elements(): Generator<Field> {
    let index = 0;
    for (const element of this.as("array").children()) yield new Field(element, this, index++);
  }

  /** The elements of a field that could also have been a string, so that its error names both forms. */
  parts(): Generator<Field> {
    if (this.tree.kind !== "array") throw this.#refusal("invalid_type", "must be a string or a list.");
    return this.elements();
  }

  /** The value, still as bytes. */
  as(kind: JsonKind): JsonTree {
    if (this.tree.kind !== kind) throw this.#refusal("invalid_type", `must be ${KIND_NAMES[kind]}.`);
    return this.tree;
  }

  /** A short string, decoded. */
  name(): string {
    if (this.as("string").byteLength > MAX_NAME_BYTES) throw this.invalid(`must be under ${MAX_NAME_BYTES} bytes`);
    return this.tree.parse() as string;
  }

  oneOf<const Choice extends string>(...choices: Choice[]): Choice {
    for (const choice of choices) if (this.tree.spells(choice)) return choice;
    const value = this.name() as Choice;
    if (choices.includes(value)) return value;
    throw this.invalid(`is ${JSON.stringify(value.slice(0, 64))}, and must be one of: ${choices.join(", ")}`);
  }

  boolean(): boolean {
    return this.as("boolean").parse() as boolean;
  }

  /** A whole number, 0 or more. */
  count(): number {
    const value = this.as("number").parse() as number;
    if (!Number.isSafeInteger(value) || value < 0) throw this.invalid("must be a whole number, 0 or more");
    return value;
  }

  /** `problem` goes on from the field's path: "must not be empty". */
  invalid(problem: string): TurnFailure {
    return this.#refusal("invalid_value", `${problem}.`);
  }

  /** For what is well-formed, but has no counterpart. `advice` says what to do. */
  unsupported(advice: string): TurnFailure {
    return this.#refusal("unsupported_parameter", `is not supported by this gateway. ${advice}`);
  }

  get #path(): string {
    return this.#parent ? this.#parent.#pathTo(this.#step) : "";
  }

  #pathTo(step: string | number): string {
    if (typeof step === "number") return `${this.#path}[${step}]`;
    return this.#parent ? `${this.#path}.${step}` : step;
  }

  #refusal(code: string, problem: string): TurnFailure {
    return refusal(400, code, `"${this.#path}" ${problem}`, this.#path);
  }
}
