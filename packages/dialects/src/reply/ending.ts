import { classifyEvent, type TurnEvent } from "@turnpike/core";
import type { ResponseUsage } from "openai/resources/responses/responses";
import type { Ending, Usage } from "./answer.js";

const BYTES_PER_TOKEN = 4;

/**
 * Why the upstream cut the response short, if it did. The response's own status counts too, since vLLM ends a cut one
 * with `response.completed`.
 * @throws TurnFailure if the response did not end with an answer.
 */
export function cutReason(terminal: TurnEvent): Ending["reason"] | undefined {
  const status = terminal.response?.get("status");
  const isAnswer = terminal.type === "response.completed" || terminal.type === "response.incomplete";
  if (!isAnswer || status === "failed" || status === "cancelled") throw classifyEvent(terminal);
  if (terminal.type !== "response.incomplete" && status !== "incomplete") return undefined;
  const details = terminal.response?.get<{ reason?: string } | null>("incomplete_details");
  return details?.reason === "content_filter" ? "filtered" : "limit";
}

export function reportedUsage(terminal: TurnEvent): Usage {
  const usage = terminal.response?.get<Partial<ResponseUsage> | null>("usage");
  return {
    input: usage?.input_tokens ?? 0,
    cacheRead: usage?.input_tokens_details?.cached_tokens ?? 0,
    cacheWrite: usage?.input_tokens_details?.cache_write_tokens ?? 0,
    output: usage?.output_tokens ?? 0,
    reasoning: usage?.output_tokens_details?.reasoning_tokens ?? 0,
  };
}

/** For a reply that ends before the upstream has reported. */
export function estimatedUsage(requestBytes: number, textBytes: number): Usage {
  const [input, output] = [Math.ceil(requestBytes / BYTES_PER_TOKEN), Math.ceil(textBytes / BYTES_PER_TOKEN)];
  return { input, cacheRead: 0, cacheWrite: 0, output, reasoning: 0 };
}

/** Whether a call's arguments are one whole JSON object. */
export function isJsonObject(text: string): boolean {
  try {
    return text.trimStart().startsWith("{") && JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}
