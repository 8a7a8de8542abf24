import type { StopReason, TextCitation } from "@anthropic-ai/sdk/resources/messages";
import type { RenderedFailure } from "@turnpike/core";
import type { Ending } from "../reply/answer.js";

/** What the request says about its reply. */
export interface MessagesReply {
  readonly requestId: string;
  /** As it was asked for. */
  readonly model: string;
}

export type TextBlockType = "text" | "thinking";

/** Takes a message's blocks, one at a time, to stream them or to gather them. */
export interface BlockSink {
  open(type: TextBlockType): void;
  /** More of the open block's text, as a JSON string. */
  add(json: Buffer): void;
  close(last: { readonly signature?: string; readonly citations?: readonly TextCitation[] }): void;
  /** A block that comes all at once. `input` is the JSON text of a tool's input. */
  whole(block: object, input?: string): void;
  keepalive?(): void;
  end(delta: MessageEnd, usage: object): void;
  fail(failure: RenderedFailure): void;
}

export interface MessageEnd {
  readonly stop_reason: StopReason | null;
  readonly stop_sequence: string | null;
}

const STOP_REASONS: Readonly<Record<Ending["reason"], StopReason>> = {
  finished: "end_turn",
  calls: "tool_use",
  stop_sequence: "stop_sequence",
  refusal: "refusal",
  filtered: "refusal",
  limit: "max_tokens",
};

export function messageOf(
  { requestId, model }: MessagesReply,
  content: object[],
  end: MessageEnd,
  usage: object,
): object {
  return { id: requestId.replace(/^req_/, "msg_"), type: "message", role: "assistant", model, content, ...end, usage };
}

export function messageEnd({ reason, stopSequence }: Ending): MessageEnd {
  return { stop_reason: STOP_REASONS[reason], stop_sequence: stopSequence ?? null };
}

/** Clients add the three counts of input to learn how full the context is, so none may include another. */
export function messagesUsage({ usage }: Ending, searches: number): object {
  return {
    input_tokens: Math.max(0, usage.input - usage.cacheRead - usage.cacheWrite),
    cache_read_input_tokens: usage.cacheRead,
    cache_creation_input_tokens: usage.cacheWrite,
    output_tokens: usage.output,
    output_tokens_details: { thinking_tokens: usage.reasoning },
    server_tool_use: searches > 0 ? { web_search_requests: searches, web_fetch_requests: 0 } : undefined,
  };
}
