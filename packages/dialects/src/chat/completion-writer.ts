import type { RenderedFailure, ReplyOutput } from "@turnpike/core";
import type { ResponseOutputText } from "openai/resources/responses/responses";
import { JsonWriter } from "../json-writer.js";
import type { AnswerWriter, Ending, TextKind, ToolCall } from "../reply/answer.js";
import { joinJsonStrings } from "../reply/json-strings.js";
import { type ChatReply, chatUsage, finishReason, Paragraphs, toolCallOf, unixSeconds } from "./completion-parts.js";

/** Gathers a completion, and sends it whole. */
export class CompletionWriter implements AnswerWriter {
  readonly #output: ReplyOutput;
  readonly #reply: ChatReply;
  readonly #paragraphs = new Paragraphs();
  readonly #texts: Record<TextKind, Buffer[]> = { text: [], refusal: [], thinking: [] };
  readonly #calls: ToolCall[] = [];
  #model: string;

  constructor(output: ReplyOutput, reply: ChatReply) {
    this.#output = output;
    this.#reply = reply;
    this.#model = reply.model;
  }

  model(name: string): void {
    this.#model = name;
  }

  add(kind: TextKind, json: Buffer): void {
    const paragraphBreak = this.#paragraphs.breakBefore(kind);
    if (paragraphBreak) this.#texts[kind].push(paragraphBreak);
    this.#texts[kind].push(json);
  }

  endMessage(text: string, citations: readonly ResponseOutputText.URLCitation[]): void {
    this.#paragraphs.endMessage(text, citations);
  }

  endReasoning(): void {
    this.#paragraphs.end("thinking");
  }

  call(call: ToolCall): void {
    this.#calls.push(call);
  }

  end(ending: Ending): void {
    const { annotations } = this.#paragraphs;
    const message = {
      role: "assistant",
      content: this.#joined("text") ?? null,
      refusal: this.#joined("refusal") ?? null,
      reasoning_content: this.#joined("thinking"),
      annotations: annotations.length > 0 ? annotations : undefined,
      ...this.#callFields(),
    };
    const completion = {
      id: this.#reply.id,
      object: "chat.completion",
      created: unixSeconds(),
      model: this.#model,
      choices: [{ index: 0, message, logprobs: null, finish_reason: finishReason(ending, this.#reply) }],
      usage: chatUsage(ending.usage),
    };
    this.#output.json(JsonWriter.bytesOf(completion));
  }

  fail(failure: RenderedFailure): void {
    this.#output.refuse(failure);
  }

  #joined(kind: TextKind): Buffer | undefined {
    return this.#texts[kind].length > 0 ? joinJsonStrings(this.#texts[kind]) : undefined;
  }

  #callFields(): object {
    const [first] = this.#calls;
    if (!first) return {};
    if (this.#reply.usesFunctions) return { function_call: { name: first.name, arguments: first.input } };
    return { tool_calls: this.#calls.map(toolCallOf) };
  }
}
