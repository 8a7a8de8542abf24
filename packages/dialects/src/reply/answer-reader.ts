import type { RenderedFailure, ReplyOutput, ReplyWriter, TurnEvent } from "@turnpike/core";
import type { ResponseOutputItem } from "openai/resources/responses/responses";
import type { AnswerWriter, Ending, TextKind, Usage } from "./answer.js";
import { cutReason, estimatedUsage, reportedUsage } from "./ending.js";
import { ItemQueue } from "./item-queue.js";
import { type ItemOptions, ItemWriter, isCall } from "./item-writer.js";
import { deltaText } from "./json-strings.js";

/** After a stop sequence, a response that ends this soon gives its true usage. A longer one is cancelled. */
const MAX_EVENTS_AFTER_STOP = 64;
const MODEL_NAME = /^[\x20-\x7e]{1,256}$/;

export interface AnswerOptions extends ItemOptions {
  readonly streams: boolean;
  readonly requestBytes: number;
}

/**
 * Reads a turn's events and tells `writer` the answer, one item at a time. A stream and a whole reply are both written
 * from this, so they agree.
 *
 * Tool calls, and whatever follows them, wait for the terminal event. Clients run a call as soon as they have it, and
 * some then repeat a request that failed, so a call that went out before a break could run twice.
 */
export class AnswerReader implements ReplyWriter {
  readonly #output: ReplyOutput;
  readonly #writer: AnswerWriter;
  readonly #options: AnswerOptions;
  readonly #queue = new ItemQueue();
  readonly #items: ItemWriter;
  /** A whole reply is made of finished items, unless it has to look out for a stop sequence. */
  readonly #readsDeltas: boolean;
  #eventsAfterStop = 0;

  constructor(output: ReplyOutput, writer: AnswerWriter, options: AnswerOptions) {
    this.#output = output;
    this.#writer = writer;
    this.#options = options;
    this.#items = new ItemWriter(writer, options);
    this.#readsDeltas = options.streams || options.stops !== undefined;
  }

  event(event: TurnEvent): void {
    if (this.#hasStopped) {
      if (++this.#eventsAfterStop > MAX_EVENTS_AFTER_STOP || event.type === "keepalive") this.#endAtStop();
      return;
    }
    switch (event.type) {
      case "response.output_text.delta":
        this.#delta("text", event);
        break;
      case "response.reasoning_summary_text.delta":
      case "response.reasoning_text.delta":
        this.#delta("thinking", event);
        break;
      case "response.refusal.delta":
        this.#delta("refusal", event);
        break;
      case "response.reasoning_summary_part.added":
        if (this.#readsDeltas && this.#queue.liveItemOf(event)?.streamed.thinking) this.#items.startParagraph();
        break;
      case "response.output_item.added":
      case "response.output_item.done":
        this.#item(event);
        break;
      case "response.created":
        this.#noteModel(event);
        break;
      case "keepalive":
        this.#writer.keepalive?.();
    }
  }

  finish(terminal: TurnEvent): void {
    const cut = cutReason(terminal);
    this.#noteModel(terminal);
    this.#queue.finishAll(terminal.response?.raw("output"));
    for (let item = this.#queue.shift(); item && !this.#hasStopped; item = this.#queue.shift()) {
      this.#items.finish(item, cut !== undefined);
    }
    this.#end(cut ?? this.#items.reason, reportedUsage(terminal));
  }

  fail(failure: RenderedFailure): void {
    if (this.#hasStopped) this.#endAtStop();
    else this.#writer.fail(failure);
  }

  get #hasStopped(): boolean {
    return this.#options.stops?.matched !== undefined;
  }

  #delta(kind: TextKind, event: TurnEvent): void {
    const item = this.#readsDeltas ? this.#queue.liveItemOf(event) : undefined;
    if (item && this.#items.add(kind, deltaText(event))) item.streamed[kind] = true;
  }

  #item(event: TurnEvent): void {
    const { output_index: index, item } = event.toJSON() as { output_index?: number; item?: ResponseOutputItem };
    if (!item) return;
    const queue = this.#queue;
    if (event.type === "response.output_item.added") queue.begin(index, item.id, this.#items.shows(item));
    else queue.finish(index, item);
    while (queue.first?.finished && !isCall(queue.first.finished) && !this.#hasStopped) {
      this.#items.finish(queue.first, false);
      queue.shift();
    }
  }

  #noteModel(event: TurnEvent): void {
    if (this.#output.hasBegun) return;
    const model = event.response?.get("model") ?? event.origin?.model;
    if (typeof model !== "string" || !MODEL_NAME.test(model)) return;
    this.#output.headers({ "openai-model": model });
    this.#writer.model?.(model);
  }

  #endAtStop(): void {
    this.#end("stop_sequence", estimatedUsage(this.#options.requestBytes, this.#items.textBytes));
  }

  #end(reason: Ending["reason"], usage: Usage): void {
    const stopSequence = this.#options.stops?.matched;
    this.#writer.end({ reason: stopSequence === undefined ? reason : "stop_sequence", stopSequence, usage });
  }
}
