import type { RenderedFailure } from "@turnpike/core";

const TYPES: Readonly<Record<number, string>> = {
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  503: "overloaded_error",
  504: "timeout_error",
};

const REWORDINGS: Readonly<Record<string, (message: string) => string>> = {
  // Claude Code compacts on these words.
  context_length_exceeded: (message) => `prompt is too long: ${message}`,
  not_found: () =>
    "There is no such endpoint. The gateway serves /v1/messages, /v1/messages/count_tokens and /v1/models. An Anthropic client's base URL is the gateway's address, without /v1.",
};

/** The SDK's tool runner asks the server to hold its conversation. On this, it sends all of it each time instead. */
const NO_THREADS = { error_code: "thread_unsupported_request", unsupported: ["thread"] };

/** A failure as a Messages error, for a reply's body or a stream's last event. `code` is the gateway's own addition. */
export function messagesError({ status, body }: RenderedFailure, requestId: string): object {
  const { code, message, param } = body.error;
  const type = TYPES[status] ?? (status < 500 ? "invalid_request_error" : "api_error");
  const reworded = code !== null && Object.hasOwn(REWORDINGS, code) ? REWORDINGS[code]?.(message) : message;
  const details = param === "thread" ? NO_THREADS : undefined;
  return { type: "error", error: { type, message: reworded, code, details }, request_id: requestId };
}

/** Where no account serves one of Claude's names, says how to map it. It may be mapped already, to a missing model. */
export function withMappingAdvice(failure: RenderedFailure, askedModel: string): RenderedFailure {
  const { error } = failure.body;
  if (error.code !== "model_not_found" || !askedModel.startsWith("claude")) return failure;
  const advice = `The gateway's config must map Claude's names to a model that this key's accounts have: models: [{ match: "claude-*", use: MODEL }]`;
  return { ...failure, body: { error: { ...error, message: `${error.message} ${advice}` } } };
}
