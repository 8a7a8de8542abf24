import { elementsIn, type Item } from "@turnpike/core";

const COMMA = 0x2c;
const MODEL_TYPES = new Set(["reasoning", "function_call", "custom_tool_call"]);
/** The built-in dialects write these keys first, so that a large item need not be read. */
const OPENING = /^\{"type":"(?:message","role":"(\w+)"|(?!message")(\w+)")/;

/** Where the items of one earlier response lie in an input. */
export interface Run {
  readonly start: number;
  readonly end: number;
}

/**
 * Finds each stretch of the model's items in `input`, the content of a list, from the end of an item at `from`.
 * It yields `undefined` for every other item, so that its caller can pause. A run at the very end is left out: it is no
 * finished step, and the next request may add to it.
 */
export function* modelRuns(input: Buffer, from: number): Generator<Run | undefined> {
  const first = from === 0 ? 0 : input.indexOf(COMMA, from) + 1 || input.length;
  let run: Run | undefined;
  for (const item of elementsIn(input.subarray(first))) {
    const start = item.byteOffset - input.byteOffset;
    if (isFromModel(item)) run = { start: run?.start ?? start, end: start + item.length };
    else {
      yield run;
      run = undefined;
    }
  }
}

function isFromModel(item: Buffer): boolean {
  const opening = OPENING.exec(item.toString("latin1", 0, 64));
  const { role, type }: Item = opening ? { role: opening[1], type: opening[2] } : JSON.parse(String(item));
  return role === "assistant" || MODEL_TYPES.has(type ?? "");
}
