import type { MockError } from "./errors.js";
import type { RequestKind } from "./records.js";

export type FlavorName = "openai" | "azure" | "codex" | "local";

/** How one kind of upstream differs from the others, and how it words its refusals. */
export interface Flavor {
  readonly basePath: string;
  /** Whether it keeps responses and their items. */
  readonly stores: boolean;
  readonly lacks: readonly (RequestKind | "websocket")[];
  noSuchEndpoint(endpoint: string): MockError;
  noSuchModel(model: string): MockError;
  unknownParameter(name: string): MockError;
  rateLimited(limit: ReachedLimit): MockError;
}

export interface ReachedLimit {
  readonly account: string;
  readonly model: string;
  readonly unit: "requests" | "tokens";
  readonly retryAfterSeconds: number;
}

const STORED_RESPONSE_CALLS = ["fetch", "cancel", "delete", "input_items"] as const;

/** The ChatGPT backend's own checks answer `{"detail": …}` over HTTP, with no code and no `param`. */
export function detail(status: number, message: string): MockError {
  return { status, message, body: JSON.stringify({ detail: message }) };
}

const openai: Flavor = {
  basePath: "/v1",
  stores: true,
  lacks: [],
  noSuchEndpoint: (endpoint) => ({ status: 404, message: `Invalid URL (${endpoint})` }),
  noSuchModel: (model) => ({
    status: 404,
    code: "model_not_found",
    message: `The model \`${model}\` does not exist or you do not have access to it.`,
    param: "model",
  }),
  unknownParameter: (name) => ({
    status: 400,
    code: "unknown_parameter",
    message: `Unknown parameter: '${name}'.`,
    param: name,
  }),
  rateLimited: ({ account, model, unit, retryAfterSeconds }) => ({
    status: 429,
    type: unit,
    code: "rate_limit_exceeded",
    message: `Rate limit reached for ${model} in organization org-${account} on ${unit} per min. Please try again in ${retryAfterSeconds}s.`,
  }),
};

const azure: Flavor = {
  ...openai,
  basePath: "/openai/v1",
  lacks: ["search"],
  noSuchEndpoint: () => ({ status: 404, body: '{"error":{"code":"404","message":"Resource not found"}}' }),
  noSuchModel: () => ({
    status: 404,
    code: "DeploymentNotFound",
    message: "The API deployment for this resource does not exist.",
  }),
  rateLimited: ({ unit, retryAfterSeconds }) => {
    const seconds = Math.ceil(retryAfterSeconds);
    const limit = unit === "tokens" ? "token" : "call";
    return {
      status: 429,
      code: "429",
      message: `Requests to this deployment have exceeded ${limit} rate limit of your current OpenAI S0 pricing tier. Please retry after ${seconds} seconds.`,
      headers: { "retry-after": String(seconds) },
    };
  },
};

const codex: Flavor = {
  basePath: "/backend-api/codex",
  stores: false,
  lacks: ["embeddings", ...STORED_RESPONSE_CALLS],
  noSuchEndpoint: () => detail(404, "Not Found"),
  noSuchModel: (model) => detail(400, `The '${model}' model is not supported when using Codex with a ChatGPT account.`),
  unknownParameter: (name) => detail(400, `Unsupported parameter: ${name}`),
  rateLimited: ({ model, retryAfterSeconds }) => ({
    status: 429,
    type: "usage_limit_reached",
    message: "The usage limit has been reached.",
    fields: { plan_type: "pro", resets_in_seconds: Math.ceil(retryAfterSeconds) },
    headers: { "x-codex-active-limit": `codex_${model}` },
  }),
};

/** Modelled on Ollama. */
const local: Flavor = {
  ...openai,
  stores: false,
  lacks: ["websocket", "compact", "input_tokens", "search", "images", ...STORED_RESPONSE_CALLS],
  noSuchEndpoint: () => ({ status: 404, body: "404 page not found", headers: { "content-type": "text/plain" } }),
  noSuchModel: (model) => ({ status: 404, type: "not_found_error", message: `model '${model}' not found` }),
};

export const FLAVORS: Readonly<Record<FlavorName, Flavor>> = { openai, azure, codex, local };
