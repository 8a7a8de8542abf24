import type { Json } from "../json.js";
import { encryptedContent, newId } from "./ids.js";
import type { Answer } from "./settings.js";

/** A delta, already serialised but for its last brace. */
export class Delta {
  readonly type: string;
  readonly unclosedJson: string;
  constructor(type: string, place: Json, delta: string) {
    this.type = type;
    this.unclosedJson = JSON.stringify({ type, ...place, delta }).slice(0, -1);
  }
}

type Events<Result = void> = Generator<Json | Delta, Result>;
type ToolCall = NonNullable<Answer["toolCalls"]>[number];

const FILLER = "A turn that can be saved is saved, and output is never sent twice. ";

/** The events between the preamble and the terminal event. Once `isCut`, the open item is closed and no other begins. */
export function* outputEvents(answer: Answer, accountId: string, isCut: () => boolean): Events {
  const { reasoning, text, deltas, toolCalls = [], items = [] } = answer;
  const makers: ((index: number) => Events<Json>)[] = [];
  if (reasoning !== undefined) makers.push((index) => reasoningItem(index, reasoning, accountId));
  if (text !== undefined || deltas || answer.pieces) makers.push((index) => message(index, answer, accountId, isCut));
  for (const call of toolCalls) makers.push((index) => toolCall(index, call, accountId));
  for (const item of items) makers.push((index) => plainItem(index, item));

  for (const [index, make] of makers.entries()) {
    if (isCut()) return;
    const item = yield* make(index);
    yield { type: "response.output_item.done", output_index: index, item };
  }
}

function added(index: number, item: Json): Json {
  return { type: "response.output_item.added", output_index: index, item };
}

function* plainItem(index: number, item: Json): Events<Json> {
  yield added(index, item);
  return item;
}

function* reasoningItem(index: number, text: string, accountId: string): Events<Json> {
  const item = { id: newId("rs", accountId), type: "reasoning", summary: [] };
  const place = { item_id: item.id, output_index: index, summary_index: 0 };
  const part = { type: "summary_text", text };
  yield added(index, item);
  yield { type: "response.reasoning_summary_part.added", ...place, part: { ...part, text: "" } };
  yield new Delta("response.reasoning_summary_text.delta", place, text);
  yield { type: "response.reasoning_summary_text.done", ...place, text };
  yield { type: "response.reasoning_summary_part.done", ...place, part };
  return { ...item, summary: [part], encrypted_content: encryptedContent(accountId, item.id) };
}

function* message(index: number, answer: Answer, accountId: string, isCut: () => boolean): Events<Json> {
  const { text: words = "", deltas } = answer;
  const item = { id: newId("msg", accountId), type: "message", status: "in_progress", role: "assistant", content: [] };
  const place = { item_id: item.id, output_index: index, content_index: 0 };
  const emptyPart = { type: "output_text", annotations: [], logprobs: [], text: "" };
  yield added(index, item);
  yield { type: "response.content_part.added", ...place, part: emptyPart };

  const pieces = deltas ? ["".padEnd(deltas.bytes, FILLER)] : (answer.pieces ?? words.split(/(?<= )/));
  let text = "";
  for (const piece of pieces) {
    const delta = new Delta("response.output_text.delta", place, piece);
    let sent = 0;
    for (; sent < (deltas?.count ?? 1) && !isCut(); sent++) yield delta;
    if (!deltas?.omitFromDone) text += piece.repeat(sent);
  }

  const part = { ...emptyPart, text };
  yield { type: "response.output_text.done", ...place, text, logprobs: [] };
  yield { type: "response.content_part.done", ...place, part };
  return { ...item, status: "completed", content: [part] };
}

function* toolCall(
  index: number,
  { name, arguments: given = {}, input, callId }: ToolCall,
  accountId: string,
): Events<Json> {
  const [prefix, type, field] =
    input === undefined ? ["fc", "function_call", "arguments"] : ["ctc", "custom_tool_call", "input"];
  const value = input ?? (typeof given === "string" ? given : JSON.stringify(given));
  const item = {
    id: newId(prefix, accountId),
    type,
    status: "in_progress",
    call_id: callId ?? newId("call"),
    name,
    [field]: "",
  };
  const place = { item_id: item.id, output_index: index };
  yield added(index, item);
  for (const piece of value.split(/(?<=:)/)) yield new Delta(`response.${type}_${field}.delta`, place, piece);
  yield { type: `response.${type}_${field}.done`, ...place, name, [field]: value };
  return { ...item, status: "completed", [field]: value };
}
