import type { RenderedFailure, ReplyOutput } from "@turnpike/core";
import type { ChatCompletionMessage } from "openai/resources/chat/completions";
import type { ResponseOutputText } from "openai/resources/responses/responses";
import type { AnswerWriter, Ending, TextKind, ToolCall } from "../reply/answer.js";
import { moved } from "../reply/item-writer.js";
import type { ChatReply } from "./completion-parts.js";

const PARAGRAPH_BREAK = Buffer.from('"\\n\\n"');

/** What a streamed and a whole completion share. Each has one text of each kind, so items are joined as paragraphs. */
export abstract class ChatWriter implements AnswerWriter {
  protected readonly output: ReplyOutput;
  protected readonly reply: ChatReply;
  protected readonly annotations: ChatCompletionMessage.Annotation[] = [];
  protected modelName: string;
  readonly #paragraphs: Record<TextKind, "none" | "open" | "ended"> = {
    text: "none",
    refusal: "none",
    thinking: "none",
  };
  #textLength = 0;

  constructor(output: ReplyOutput, reply: ChatReply) {
    this.output = output;
    this.reply = reply;
    this.modelName = reply.model;
  }

  abstract call(call: ToolCall): void;
  abstract end(ending: Ending): void;
  abstract fail(failure: RenderedFailure): void;
  /** `json` is a JSON string. */
  protected abstract writeText(kind: TextKind, json: Buffer): void;

  model(name: string): void {
    this.modelName = name;
  }

  add(kind: TextKind, json: Buffer): void {
    if (this.#paragraphs[kind] === "ended") this.writeText(kind, PARAGRAPH_BREAK);
    this.#paragraphs[kind] = "open";
    this.writeText(kind, json);
  }

  endMessage(text: string, citations: readonly ResponseOutputText.URLCitation[]): void {
    for (const citation of citations) {
      const { start_index, end_index, title, url } = moved(citation, this.#textLength);
      this.annotations.push({ type: "url_citation", url_citation: { start_index, end_index, title, url } });
    }
    if (text) this.#textLength += text.length + "\n\n".length;
    this.#endParagraph("text");
  }

  endReasoning(): void {
    this.#endParagraph("thinking");
  }

  #endParagraph(kind: TextKind): void {
    if (this.#paragraphs[kind] === "open") this.#paragraphs[kind] = "ended";
  }
}
