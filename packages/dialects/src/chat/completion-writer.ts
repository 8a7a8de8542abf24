import type { RenderedFailure } from "@turnpike/core";
import { JsonWriter } from "../json-writer.js";
import type { Ending, TextKind, ToolCall } from "../reply/answer.js";
import { joinJsonStrings } from "../reply/json-strings.js";
import { ChatWriter } from "./chat-writer.js";
import { chatUsage, finishReason, toolCallOf, unixSeconds } from "./completion-parts.js";

/** Gathers a completion, and sends it whole. */
export class CompletionWriter extends ChatWriter {
  readonly #texts: Record<TextKind, Buffer[]> = { text: [], refusal: [], thinking: [] };
  readonly #calls: ToolCall[] = [];

  protected writeText(kind: TextKind, json: Buffer): void {
    this.#texts[kind].push(json);
  }

  call(call: ToolCall): void {
    this.#calls.push(call);
  }

  end(ending: Ending): void {
    const { annotations } = this;
    const message = {
      role: "assistant",
      content: this.#joined("text") ?? null,
      refusal: this.#joined("refusal") ?? null,
      reasoning_content: this.#joined("thinking"),
      annotations: annotations.length > 0 ? annotations : undefined,
      ...this.#callFields(),
    };
    const completion = {
      id: this.reply.id,
      object: "chat.completion",
      created: unixSeconds(),
      model: this.modelName,
      choices: [{ index: 0, message, logprobs: null, finish_reason: finishReason(ending, this.reply) }],
      usage: chatUsage(ending.usage),
    };
    this.output.json(JsonWriter.bytesOf(completion));
  }

  fail(failure: RenderedFailure): void {
    this.output.refuse(failure);
  }

  #joined(kind: TextKind): Buffer | undefined {
    return this.#texts[kind].length > 0 ? joinJsonStrings(this.#texts[kind]) : undefined;
  }

  #callFields(): object {
    const [first] = this.#calls;
    if (!first) return {};
    if (this.reply.usesFunctions) return { function_call: { name: first.name, arguments: first.input } };
    return { tool_calls: this.#calls.map(toolCallOf) };
  }
}
