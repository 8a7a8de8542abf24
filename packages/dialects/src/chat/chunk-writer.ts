import type { RenderedFailure } from "@turnpike/core";
import type { Ending, TextKind, ToolCall } from "../reply/answer.js";
import { ChatWriter } from "./chat-writer.js";
import { chatError, chatUsage, finishReason, TEXT_FIELDS, toolCallOf, unixSeconds } from "./completion-parts.js";

const AFTER_TEXT = Buffer.from('},"finish_reason":null}]}\n\n');
/** A comment: the SDK's helpers and the AI SDK throw on a chunk that has no `choices`. */
const KEEPALIVE = Buffer.from(": keepalive\n\n");

/** Writes a streamed completion. It sends nothing until it has something to say, so a failure can still be a status. */
export class ChunkWriter extends ChatWriter {
  readonly #created = unixSeconds();
  /** A text chunk's bytes up to the text, so that a delta costs no serialising. */
  readonly #beforeText: { [Kind in TextKind]?: Buffer } = {};
  /** What every chunk starts with. It is set by the first. */
  #opening: string | undefined;
  #calls = 0;

  protected writeText(kind: TextKind, json: Buffer): void {
    this.#beforeText[kind] ??= Buffer.from(`${this.#begin()}"choices":[{"index":0,"delta":{"${TEXT_FIELDS[kind]}":`);
    this.output.write(this.#beforeText[kind]);
    this.output.write(json);
    this.output.write(AFTER_TEXT);
  }

  call(call: ToolCall): void {
    if (this.reply.usesFunctions) this.#delta({ function_call: { name: call.name, arguments: call.input } });
    else this.#delta({ tool_calls: [{ index: this.#calls++, ...toolCallOf(call) }] });
  }

  keepalive(): void {
    this.#begin();
    this.output.write(KEEPALIVE);
  }

  end(ending: Ending): void {
    const { annotations } = this;
    // All in one chunk, since the SDK keeps only the last list that it is given.
    if (annotations.length > 0) this.#delta({ annotations });
    this.#delta({}, finishReason(ending, this.reply));
    if (this.reply.includesUsage) {
      this.#write(`${this.#envelope(chatUsage(ending.usage))}"choices":[]}`);
    }
    this.#write("data: [DONE]");
    this.output.end();
  }

  fail(failure: RenderedFailure): void {
    if (!this.output.hasBegun) {
      this.output.refuse(failure);
      return;
    }
    this.#write(`data: ${JSON.stringify(chatError(failure))}`);
    this.output.end();
  }

  /** LangChain loses the calls of a stream in which no delta has the role. */
  #begin(): string {
    if (this.#opening === undefined) {
      this.#opening = this.#envelope(this.reply.includesUsage ? null : undefined);
      this.#delta({ role: "assistant", content: "" });
    }
    return this.#opening;
  }

  #envelope(usage: object | null | undefined): string {
    const fields = {
      id: this.reply.id,
      object: "chat.completion.chunk",
      created: this.#created,
      model: this.modelName,
      usage,
    };
    return `data: ${JSON.stringify(fields).slice(0, -1)},`;
  }

  #delta(delta: object, reason: string | null = null): void {
    this.#write(`${this.#begin()}"choices":${JSON.stringify([{ index: 0, delta, finish_reason: reason }])}}`);
  }

  #write(line: string): void {
    this.output.write(Buffer.from(`${line}\n\n`));
  }
}
