import type { RenderedFailure, ReplyOutput } from "@turnpike/core";
import { messagesError, withMappingAdvice } from "./errors.js";
import { type BlockSink, type MessageEnd, type MessagesReply, messageOf, type TextBlockType } from "./message-parts.js";

const AFTER_TEXT = Buffer.from("}}\n\n");
const NOT_ENDED: MessageEnd = { stop_reason: null, stop_sequence: null };
/** The counts come with the end. The SDK throws on a start that has none. */
const NO_USAGE_YET = { input_tokens: 0, output_tokens: 0 };

/** Streams a message. It sends nothing until it has something to say, so a failure can still be a status. */
export class MessageStream implements BlockSink {
  readonly #output: ReplyOutput;
  readonly #reply: MessagesReply;
  #index = 0;
  /** A delta event's bytes up to its text, so that a delta costs no serialising. */
  #beforeText: Buffer = Buffer.alloc(0);

  constructor(output: ReplyOutput, reply: MessagesReply) {
    this.#output = output;
    this.#reply = reply;
  }

  open(type: TextBlockType): void {
    this.#start(type === "text" ? { type, text: "" } : { type, thinking: "", signature: "" });
    const event = `{"type":"content_block_delta","index":${this.#index},"delta":{"type":"${type}_delta","${type}":`;
    this.#beforeText = Buffer.from(`event: content_block_delta\ndata: ${event}`);
  }

  add(json: Buffer): void {
    this.#output.write(this.#beforeText);
    this.#output.write(json);
    this.#output.write(AFTER_TEXT);
  }

  close({ signature, citations = [] }: Parameters<BlockSink["close"]>[0]): void {
    if (signature) this.#delta({ type: "signature_delta", signature });
    for (const citation of citations) this.#delta({ type: "citations_delta", citation });
    this.#send("content_block_stop", { index: this.#index++ });
  }

  whole(block: object, input?: string): void {
    this.#start(block);
    if (input !== undefined) this.#delta({ type: "input_json_delta", partial_json: input });
    this.close({});
  }

  keepalive(): void {
    this.#send("ping", {});
  }

  end(delta: MessageEnd, usage: object): void {
    this.#send("message_delta", { delta, usage });
    this.#send("message_stop", {});
    this.#output.end();
  }

  fail(failure: RenderedFailure): void {
    const advised = withMappingAdvice(failure, this.#reply.model);
    if (!this.#output.hasBegun) {
      this.#output.refuse(advised);
      return;
    }
    this.#send("error", messagesError(advised, this.#reply.requestId));
    this.#output.end();
  }

  #start(block: object): void {
    this.#send("content_block_start", { index: this.#index, content_block: block });
  }

  #delta(delta: object): void {
    this.#send("content_block_delta", { index: this.#index, delta });
  }

  #send(type: string, fields: object): void {
    if (!this.#output.hasBegun)
      this.#write("message_start", { message: messageOf(this.#reply, [], NOT_ENDED, NO_USAGE_YET) });
    this.#write(type, fields);
  }

  #write(type: string, fields: object): void {
    this.#output.write(Buffer.from(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`));
  }
}
