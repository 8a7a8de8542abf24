import type { RenderedFailure, ReplyOutput } from "@turnpike/core";
import { JsonWriter } from "../json-writer.js";
import { joinJsonStrings } from "../reply/json-strings.js";
import { withMappingAdvice } from "./errors.js";
import { type BlockSink, type MessageEnd, type MessagesReply, messageOf, type TextBlockType } from "./message-parts.js";

/** Gathers a message, and sends it whole. */
export class MessageGatherer implements BlockSink {
  readonly #output: ReplyOutput;
  readonly #reply: MessagesReply;
  readonly #content: object[] = [];
  #type: TextBlockType = "text";
  #texts: Buffer[] = [];

  constructor(output: ReplyOutput, reply: MessagesReply) {
    this.#output = output;
    this.#reply = reply;
  }

  open(type: TextBlockType): void {
    this.#type = type;
    this.#texts = [];
  }

  add(json: Buffer): void {
    this.#texts.push(json);
  }

  close({ signature, citations }: Parameters<BlockSink["close"]>[0]): void {
    const type = this.#type;
    const text = joinJsonStrings(this.#texts);
    this.#content.push({ type, [type]: text, signature, citations: citations?.length ? citations : undefined });
  }

  /** The input stays text, so that a large number keeps its digits. */
  whole(block: object, input?: string): void {
    this.#content.push(input === undefined ? block : { ...block, input: Buffer.from(input) });
  }

  end(end: MessageEnd, usage: object): void {
    this.#output.json(JsonWriter.bytesOf(messageOf(this.#reply, this.#content, end, usage)));
  }

  fail(failure: RenderedFailure): void {
    this.#output.refuse(withMappingAdvice(failure, this.#reply.model));
  }
}
