import type { RenderedFailure } from "@turnpike/core";
import type { ChatCompletion, ChatCompletionMessageToolCall } from "openai/resources/chat/completions";
import type { CompletionUsage } from "openai/resources/completions";
import type { Ending, TextKind, ToolCall, Usage } from "../reply/answer.js";

/** What the request says about its reply. */
export interface ChatReply {
  readonly id: string;
  /** As it was asked for. */
  readonly model: string;
  readonly includesUsage: boolean;
  /** The request has the older `functions`, so a call goes back as `function_call`. */
  readonly usesFunctions: boolean;
}

/** Chat has no field for reasoning. Clients have settled on this one. */
export const TEXT_FIELDS: Readonly<Record<TextKind, string>> = {
  text: "content",
  refusal: "refusal",
  thinking: "reasoning_content",
};

type FinishReason = ChatCompletion.Choice["finish_reason"];

const FINISH_REASONS: Readonly<Record<Ending["reason"], FinishReason>> = {
  finished: "stop",
  stop_sequence: "stop",
  refusal: "stop",
  calls: "tool_calls",
  limit: "length",
  filtered: "content_filter",
};
/** Clients compact on these words, and not on the code alone. */
const OVERFLOW_WORDING = /exceeds the context window|maximum context length/;

export function toolCallOf({ id, name, isCustom, input }: ToolCall): ChatCompletionMessageToolCall {
  return isCustom
    ? { id, type: "custom", custom: { name, input } }
    : { id, type: "function", function: { name, arguments: input } };
}

export function finishReason({ reason }: Ending, { usesFunctions }: ChatReply): FinishReason {
  return reason === "calls" && usesFunctions ? "function_call" : FINISH_REASONS[reason];
}

export function chatUsage({ input, cacheRead, cacheWrite, output, reasoning }: Usage): CompletionUsage {
  return {
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    prompt_tokens_details: { cached_tokens: cacheRead, cache_write_tokens: cacheWrite },
    completion_tokens_details: { reasoning_tokens: reasoning },
  };
}

export function chatError({ body }: RenderedFailure): object {
  const { code, message } = body.error;
  if (code !== "context_length_exceeded" || OVERFLOW_WORDING.test(message)) return body;
  return { error: { ...body.error, message: `Your input exceeds the context window of this model. ${message}` } };
}

export function unixSeconds(): number {
  return Math.floor(Date.now() / 1000);
}
