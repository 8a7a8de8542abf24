import { arrayOf, contentOf, elementsIn, partsOf } from "../bytes/json-list.js";
import { type JsonFields, JsonObject, scanFields } from "../bytes/json-object.js";
import { scanRequest } from "../bytes/scan-request.js";
import { refusal } from "../failure/turn-failure.js";

/** One item of a request's `input` or a response's `output`. */
export interface Item {
  readonly type?: string;
  readonly role?: string;
  readonly [field: string]: unknown;
}

const QUOTE = 0x22;
const USER_MESSAGE_START = Buffer.from('[{"role":"user","content":');
const USER_MESSAGE_END = Buffer.from("}]");

/** Fields that decide where a turn goes, with the first characters of the JSON types that each may have. */
const TEXT = { starts: '"n', name: "a string" };
const FLAG = { starts: "tfn", name: "true or false" };
const ROUTING_FIELDS = new Map([
  ["type", TEXT],
  ["model", TEXT],
  ["previous_response_id", TEXT],
  ["prompt_cache_key", TEXT],
  ["stream", FLAG],
  ["store", FLAG],
  ["background", FLAG],
  ["generate", FLAG],
  ["input", { starts: '"[n', name: "a string or a list of items" }],
  ["client_metadata", { starts: "{n", name: "an object" }],
]);

/**
 * A client's request, or one of its later frames. Reading parses only the field that is read,
 * and `with` leaves the others' bytes alone.
 *
 * @example next({ ...turn, request: turn.request.with({ model: "large", temperature: undefined }) })
 */
export class TurnRequest extends JsonObject {
  #model: string | undefined;

  /** @throws TurnFailure (400) for malformed JSON, or JSON that an upstream might read otherwise than a policy does. */
  static fromBytes(bytes: Buffer, maxDepth?: number): TurnRequest {
    const fields = scanRequest(bytes, maxDepth, scanFields);
    refuseAmbiguity(fields);
    return new TurnRequest(fields);
  }

  static of(body: Readonly<Record<string, unknown>>): TurnRequest {
    return TurnRequest.fromBytes(Buffer.from(JSON.stringify(body)));
  }

  /** Empty when the request names none. */
  get model(): string {
    this.#model ??= this.get<string>("model") ?? "";
    return this.#model;
  }

  /** Some clients send an empty one for none. */
  get previousResponseId(): string | undefined {
    return this.get<string>("previous_response_id") || undefined;
  }

  get isPrewarm(): boolean {
    return this.get("generate") === false;
  }

  get isBackground(): boolean {
    return this.get("background") === true;
  }

  /** The input as items. A plain string is one user message. */
  get input(): Item[] {
    const list = this.rawInput();
    return list ? JSON.parse(String(list)) : [];
  }

  /** Whether the input is a plain string. Reading that as items copies it, so a search should ask this first. */
  get hasTextInput(): boolean {
    return this.rawPieces("input")[0]?.[0] === QUOTE;
  }

  /** The input as the JSON text of a list. */
  rawInput(): Buffer | undefined {
    const raw = this.raw("input");
    if (raw?.[0] === QUOTE) return Buffer.concat([USER_MESSAGE_START, raw, USER_MESSAGE_END]);
    return raw?.at(-1) === 0x5d ? raw : undefined;
  }

  /**
   * The input as runs of whole items with commas between them. Prefer it for a search: it copies nothing, where
   * `rawInput` joins a conversation that was rebuilt from history.
   */
  inputParts(): Buffer[] {
    return this.hasTextInput ? [contentOf(this.rawInput())] : partsOf(this.rawPieces("input"));
  }

  /**
   * A copy with each input item replaced by what `change` returns, or dropped for `undefined`.
   * An item that is returned as it is keeps its bytes, so return a new object to change one.
   */
  mapInput(change: (item: Item) => Item | undefined): this {
    const parts: Buffer[] = [];
    let changed = false;
    for (const bytes of this.inputParts().flatMap((part) => [...elementsIn(part)])) {
      const item: Item = JSON.parse(String(bytes));
      const result = change(item);
      changed ||= result !== item;
      if (result !== undefined) parts.push(result === item ? bytes : Buffer.from(JSON.stringify(result)));
    }
    return changed ? this.withRaw("input", () => arrayOf(parts)) : this;
  }
}

/** Some upstreams match keys in any case, and some read "false" as false. A policy would see neither. */
function refuseAmbiguity({ source, spans }: JsonFields): void {
  for (const [key, span] of spans) {
    const expected = ROUTING_FIELDS.get(key);
    if (expected?.starts.includes(String.fromCharCode(source[span.valueStart] as number))) continue;
    if (expected) throw refusal(400, "invalid_type", `"${key}" must be ${expected.name}.`, key);
    const folded = key.toUpperCase().toLowerCase();
    if (folded !== key && (spans.has(folded) || ROUTING_FIELDS.has(folded))) {
      const shown = folded.slice(0, 64);
      throw refusal(400, "invalid_json", `Write the key "${shown}" once, in lower case.`, shown);
    }
  }
}
