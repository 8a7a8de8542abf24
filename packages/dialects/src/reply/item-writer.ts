import type {
  ResponseCustomToolCall,
  ResponseFunctionToolCall,
  ResponseOutputItem,
  ResponseOutputMessage,
  ResponseOutputText,
  ResponseReasoningItem,
} from "openai/resources/responses/responses";
import type { CallNames } from "../request/names.js";
import type { AnswerWriter, Ending, TextKind } from "./answer.js";
import { isJsonObject } from "./ending.js";
import type { QueuedItem } from "./item-queue.js";
import { fromJsonString, toJsonString } from "./json-strings.js";
import type { StopSequences } from "./stop-sequences.js";

const PARAGRAPH_BREAK = "\n\n";

type CallItem = (ResponseFunctionToolCall | ResponseCustomToolCall) & { status?: string };

export interface ItemOptions {
  readonly names: CallNames;
  readonly stops: StopSequences | undefined;
  /** The client will parse the text as JSON, so the model's remarks on the way to it are left out. */
  readonly expectsJson: boolean;
}

export function isCall(item: ResponseOutputItem): item is ResponseOutputItem & CallItem {
  return item.type === "function_call" || item.type === "custom_tool_call";
}

/** Tells an `AnswerWriter` what each output item holds, less what has been streamed, and up to any stop sequence. */
export class ItemWriter {
  textBytes = 0;
  readonly #writer: AnswerWriter;
  readonly #options: ItemOptions;
  #needsParagraphBreak = false;
  #hasCalls = false;
  #hasRefusal = false;
  #hasCutItem = false;

  constructor(writer: AnswerWriter, options: ItemOptions) {
    this.#writer = writer;
    this.#options = options;
  }

  /** How the answer ended, as far as its items show. */
  get reason(): Ending["reason"] {
    if (this.#hasCutItem) return "limit";
    return this.#hasCalls ? "calls" : this.#hasRefusal ? "refusal" : "finished";
  }

  shows(item: ResponseOutputItem): boolean {
    return !(this.#options.expectsJson && item.type === "message" && item.phase === "commentary");
  }

  /** The next thinking is another part of its item's summary. */
  startParagraph(): void {
    this.#needsParagraphBreak = true;
  }

  /** Takes a JSON string. Returns whether there was any text in it. */
  add(kind: TextKind, json: Buffer): boolean {
    if (json.length === 2) return false;
    const { stops } = this.#options;
    this.textBytes += json.length - 2;
    if (kind === "refusal") this.#hasRefusal = true;
    if (this.#needsParagraphBreak) this.#write(kind, PARAGRAPH_BREAK);
    this.#needsParagraphBreak = false;
    if (stops && kind === "text") this.#write(kind, stops.pass(fromJsonString(json)));
    else this.#writer.add(kind, json);
    return true;
  }

  /** `wasCut` says that the response ended before the model had finished. */
  finish({ finished: item, streamed }: QueuedItem, wasCut: boolean): void {
    this.#needsParagraphBreak = false;
    if (item?.type === "message" || (item && isCall(item))) this.#hasCutItem ||= item.status === "incomplete";
    if (!item && streamed.thinking) this.#writer.endReasoning(undefined);
    else if (!item) this.#endMessage("", []);
    else if (item.type === "message" && (this.shows(item) || streamed.text)) this.#message(item, streamed);
    else if (item.type === "reasoning") this.#reasoning(item, streamed);
    else if (item.type === "web_search_call") this.#writer.search?.(item);
    else if (isCall(item)) this.#call(item, wasCut);
  }

  #message({ content }: ResponseOutputMessage, streamed: QueuedItem["streamed"]): void {
    const citations: ResponseOutputText.URLCitation[] = [];
    let text = "";
    for (const part of content ?? []) {
      if (part.type === "refusal" && !streamed.refusal) this.add("refusal", toJsonString(part.refusal ?? ""));
      if (part.type !== "output_text") continue;
      for (const note of part.annotations ?? [])
        if (note.type === "url_citation") citations.push(moved(note, text.length));
      text += part.text ?? "";
    }
    if (!streamed.text) this.add("text", toJsonString(text));
    this.#endMessage(text, citations);
  }

  #endMessage(text: string, citations: readonly ResponseOutputText.URLCitation[]): void {
    const { stops } = this.#options;
    if (stops?.matched !== undefined) return;
    this.#write("text", stops?.flush() ?? "");
    this.#writer.endMessage(text, citations);
  }

  #reasoning(item: ResponseReasoningItem, streamed: QueuedItem["streamed"]): void {
    const texts = [...(item.content ?? []), ...(item.summary ?? [])].map(({ text }) => text).filter(Boolean);
    if (!streamed.thinking) this.add("thinking", toJsonString(texts.join(PARAGRAPH_BREAK)));
    this.#writer.endReasoning(item.encrypted_content ?? undefined);
  }

  #call(item: CallItem, wasCut: boolean): void {
    const isCustom = item.type === "custom_tool_call";
    const input = (isCustom ? item.input : item.arguments) ?? "";
    // Some clients would mend the broken JSON of half a call, and run it. Free text does not show whether it is whole,
    // and some upstreams mark every item as completed.
    if (item.status === "incomplete" || (wasCut && (isCustom || !isJsonObject(input)))) return;
    const { names } = this.#options;
    this.#hasCalls = true;
    const [id, name] = [names.idForClient(item.call_id), names.toolForClient(item.name)];
    this.#writer.call({ id, name, isCustom, input: isCustom || input.trim() ? input : "{}" });
  }

  #write(kind: TextKind, text: string): void {
    if (text) this.#writer.add(kind, toJsonString(text));
  }
}

/** A citation whose text has `offset` more characters in front of it. */
export function moved(citation: ResponseOutputText.URLCitation, offset: number): ResponseOutputText.URLCitation {
  return { ...citation, start_index: citation.start_index + offset, end_index: citation.end_index + offset };
}
