import type { Tokens, TurnEvent, TurnRequest } from "@turnpike/core";

const BYTES_PER_TOKEN = 4;
/** About what a delta event weighs without its text. */
const EVENT_OVERHEAD_BYTES = 160;
const TOKENS_PER_ATTACHMENT = 1000;
/** A data URL as the value of an attachment's field. One that is quoted in a message is read, and paid for, as text. */
const ATTACHMENT_START = /"(image_url|file_data)"\s*:\s*"data:[^"]*$/;
const UNFINISHED: readonly unknown[] = ["queued", "in_progress"];

export const NO_TOKENS: Tokens = { input: 0, cached: 0, output: 0, reasoning: 0, total: 0 };

interface Usage {
  readonly input_tokens?: unknown;
  /** Embeddings report their input under this name. */
  readonly prompt_tokens?: unknown;
  readonly output_tokens?: unknown;
  readonly total_tokens?: unknown;
  readonly input_tokens_details?: { readonly cached_tokens?: unknown; readonly cache_write_tokens?: unknown } | null;
  readonly output_tokens_details?: { readonly reasoning_tokens?: unknown } | null;
}

/** What the upstream reports in a terminal event, if anything. */
export function reportedTokens(terminal: TurnEvent): Tokens | undefined {
  const usage = terminal.response?.get<Usage | null>("usage");
  // A background response that is still running can show a usage that is not final.
  if (!usage || UNFINISHED.includes(terminal.response?.get("status"))) return undefined;
  const [input, output] = [count(usage.input_tokens ?? usage.prompt_tokens), count(usage.output_tokens)];
  const cached = Math.min(input, count(usage.input_tokens_details?.cached_tokens));
  const cacheWrite = Math.min(input - cached, count(usage.input_tokens_details?.cache_write_tokens));
  return {
    input,
    output,
    cached,
    ...(cacheWrite > 0 && { cacheWrite }),
    reasoning: count(usage.output_tokens_details?.reasoning_tokens),
    total: count(usage.total_tokens) || input + output,
  };
}

/** The tier that served a response. Until the response names it, the one that was asked for. */
export function serviceTierOf(request: TurnRequest, terminal?: TurnEvent): string | undefined {
  const tier = terminal?.response?.get<unknown>("service_tier") ?? request.get<unknown>("service_tier");
  return typeof tier === "string" ? tier : undefined;
}

/** A guess from sizes, so that leaving before the end is no way round a budget. */
export function estimateTokens(request: TurnRequest, outputEvents: number, outputBytes: number): Tokens {
  const input = Math.ceil(request.chunks().reduce((sum, chunk) => sum + tokensIn(chunk), 0));
  const output = Math.max(
    outputEvents,
    Math.ceil((outputBytes - outputEvents * EVENT_OVERHEAD_BYTES) / BYTES_PER_TOKEN),
  );
  return { ...NO_TOKENS, input, output, total: input + output };
}

/** An inline image is megabytes of text that the model never reads as text. */
function tokensIn(json: Buffer): number {
  let tokens = json.length / BYTES_PER_TOKEN;
  for (let start = json.indexOf(";base64,"); start >= 0; ) {
    const end = Math.max(start + 1, json.indexOf('"', start));
    const isAttachment = ATTACHMENT_START.test(json.toString("latin1", Math.max(0, start - 200), start));
    if (isAttachment) tokens -= Math.max(0, (end - start) / BYTES_PER_TOKEN - TOKENS_PER_ATTACHMENT);
    start = json.indexOf(";base64,", end);
  }
  return tokens;
}

function count(value: unknown): number {
  return typeof value === "number" && value > 0 ? Math.round(value) : 0;
}
