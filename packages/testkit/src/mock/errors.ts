import type { Json } from "../json.js";

export type HeaderMap = Record<string, string>;

/** An error as an upstream reports it. `errors` has the usual ones. */
export interface MockError {
  status: number;
  code?: string | null;
  type?: string;
  message?: string;
  param?: string;
  headers?: HeaderMap;
  /** More fields of the `error` object, such as `resets_at`. */
  fields?: Json;
  /** Over HTTP, the whole body in place of the JSON: an HTML page, say. */
  body?: string;
}

/** Thrown by a check that refuses the request in hand. */
export class Refusal extends Error {
  readonly error: MockError;
  constructor(error: MockError) {
    super(error.message);
    this.error = error;
  }
}

export function badRequest(code: string | null, message: string, param?: string): Refusal {
  return new Refusal({ status: 400, code, message, param });
}

/** Any other throw comes from a test's own `respond`; a 500 that quotes it is easier to trace than a hang. */
export function toMockError(thrown: unknown): MockError {
  return thrown instanceof Refusal ? thrown.error : { status: 500, code: "mock_error", message: String(thrown) };
}

export function errorObject({ status, code = null, type, message, param, fields }: MockError): Json {
  return {
    type: type ?? (status >= 500 ? "server_error" : "invalid_request_error"),
    code,
    message: message ?? `The mock upstream answered ${status}.`,
    param: param ?? null,
    ...fields,
  };
}

export function errorBody(error: MockError): string {
  return error.body ?? JSON.stringify({ error: errorObject(error) });
}

/** Errors that real upstreams send, for `faults.error` and `faults.refuseHandshake`. */
export const errors = {
  /** A login's quota is used up until `resetsAt` (Unix seconds; default in an hour). `limit` names one model's limit. */
  spent: ({ resetsAt, limit }: { resetsAt?: number; limit?: string } = {}): MockError => ({
    status: 429,
    type: "usage_limit_reached",
    message: "The usage limit has been reached.",
    fields: { plan_type: "pro", resets_at: resetsAt ?? Math.floor(Date.now() / 1000) + 3600 },
    headers: limit ? { "x-codex-active-limit": limit } : {},
  }),
  /** An API key has no credit left; no reset time is given. */
  insufficientQuota: (): MockError => ({ status: 429, type: "insufficient_quota", code: "insufficient_quota" }),
  /** The delay is both in `retry-after` and in the message. */
  rateLimited: (retryAfterSeconds = 1): MockError => ({
    status: 429,
    type: "rate_limit_error",
    code: "rate_limit_exceeded",
    message: `Rate limit reached. Please try again in ${retryAfterSeconds}s.`,
    headers: { "retry-after": String(retryAfterSeconds) },
  }),
  /** One request is more than a model's whole limit of tokens a minute, so no wait would help. */
  requestTooLarge: ({ model = "mock-model", limit = 200_000, requested = 208_334 } = {}): MockError => ({
    status: 429,
    type: "tokens",
    code: "rate_limit_exceeded",
    message: `Request too large for ${model} in organization org-mock on tokens per min (TPM): Limit ${limit}, Requested ${requested}. The input or output tokens must be reduced in order to run successfully.`,
  }),
  unauthorized: (): MockError => ({ status: 401, code: "invalid_api_key", message: "Incorrect API key provided." }),
  serverError: (): MockError => ({ status: 500, code: "server_error" }),
  overloaded: (): MockError => ({ status: 503, code: "server_is_overloaded" }),
  contextTooLong: (): MockError => ({ status: 400, code: "context_length_exceeded", param: "input" }),
  socketTooOld: (): MockError => ({
    status: 400,
    code: "websocket_connection_limit_reached",
    message: "This connection has reached its age limit. Open a new one to continue.",
  }),
  previousResponseNotFound: (id = "resp_unknown"): MockError => ({
    status: 400,
    code: "previous_response_not_found",
    message: `Previous response with id '${id}' not found.`,
    param: "previous_response_id",
  }),
  invalidEncryptedContent: (): MockError => ({
    status: 400,
    code: "invalid_encrypted_content",
    message: "The encrypted content could not be verified.",
  }),
};
