import { describe, expect, it } from "vitest";
import { classifyEvent, classifyHandshake, classifyNetworkError, classifyResponse, TurnEvent } from "../index.js";

const fromEvent = (json) => classifyEvent(TurnEvent.of(json));
const WITH_STATUS = {
  "an HTTP reply": (status, error, headers = {}) => classifyResponse(status, headers, JSON.stringify({ error })),
  "an error frame": (status, error, headers) => fromEvent({ type: "error", status, error, headers }),
  "a frame with status_code": (status, error, headers) =>
    fromEvent({ type: "error", status_code: status, error: { ...error, headers } }),
};
const SHAPES = {
  ...WITH_STATUS,
  "a flat stream error": (_status, error) => fromEvent({ ...error, code: error.code ?? error.type, type: "error" }),
  "a failed response": (_status, error) => fromEvent({ type: "response.failed", response: { id: "resp_1", error } }),
};
const coded = (status, codes, blame, reason) =>
  codes.split(" ").map((code) => [status, { code, message: "No." }, blame, reason]);
const worded = (message, blame, reason) => [400, { type: "invalid_request_error", code: null, message }, blame, reason];

const NAMED = [
  ...coded(400, "previous_response_not_found", "client", "lost_parent"),
  worded("Invalid `previous_response_id`.", "client", "lost_parent"),
  worded("No tool call found for function call output with call_id c1.", "client", "lost_parent"),
  ...coded(400, "websocket_connection_limit_reached", "socket", "socket_aged"),
  ...coded(400, "invalid_stream_id websocket_stream_limit_reached", "client", "refused"),
  ...coded(400, "invalid_encrypted_content", "client", "rejected_reasoning"),
  worded("The encrypted content gAAA could not be verified.", "client", "rejected_reasoning"),
  worded("The 'large' model is not supported when using Codex with a ChatGPT account.", "account", "model_unsupported"),
  ...coded(
    400,
    "context_length_exceeded invalid_prompt cyber_policy bio_policy misalignment_policy_violation",
    "client",
    "refused",
  ),
  worded("Unknown parameter: 'colour'.", "client", "rejected_field"),
  ...coded(401, "invalid_api_key token_expired", "account", "unauthorized"),
  ...coded(403, "account_deactivated account_suspended", "account", "deactivated"),
  [429, { type: "usage_limit_reached", plan_type: "plus" }, "account", "spent"],
  ...coded(429, "usage_not_included insufficient_quota credit_balance_exhausted", "account", "no_credit"),
  ...coded(429, "organization_spend_limit_exceeded project_spend_limit_exceeded", "account", "no_credit"),
  ...coded(429, "rate_limit_exceeded slow_down", "account", "rate_limited"),
  worded("Your credit balance is too low to access the API.", "account", "no_credit"),
  worded("This organization has been disabled.", "account", "deactivated"),
  worded("Incorrect API key provided: xa***yz.", "account", "unauthorized"),
  worded("x is not a valid model ID", "account", "model_unsupported"),
  worded("Model Not Exist", "account", "model_unsupported"),
  worded("API version not supported", "upstream", "server_error"),
  [424, { code: "http_error", message: "Error retrieving tool list from MCP server: 'x'." }, "client", "refused"],
  ...coded(400, "some_new_policy moderation_blocked", "client", "refused"),
  ...coded(503, "server_is_overloaded", "upstream", "overloaded"),
  ...coded(500, "server_error", "upstream", "server_error"),
];
const BARE = [
  [400, "client", "refused"],
  [401, "account", "unauthorized"],
  [403, "client", "unsupported_feature"],
  [404, "client", "refused"],
  [408, "upstream", "server_error"],
  [424, "client", "refused"],
  [407, "route", "unreachable"],
  [429, "account", "rate_limited"],
  [502, "upstream", "server_error"],
];

describe.each(Object.entries(SHAPES))("a signal in %s", (_shape, classify) => {
  it.each(NAMED)("%i %j is the fault of the %s: %s", (status, error, blame, reason) => {
    expect(classify(status, error)).toMatchObject({ blame, reason });
  });

  it("gives the wait that its message names", () => {
    const waitFor = (message) => classify(429, { code: "rate_limit_exceeded", message }).retryAfterMs;
    expect(["Please try again in 1.5s.", "Try again in 20ms.", "Try again in 6m0s."].map(waitFor)).toEqual([
      1500, 20, 360_000,
    ]);
  });

  it("gives the reset of a usage limit", () => {
    const resetOf = (fields) => classify(429, { type: "usage_limit_reached", ...fields }).resetsAt;
    expect(resetOf({ resets_at: 2_000_000_000 })).toBe(2_000_000_000_000);
    const before = Date.now();
    expect(resetOf({ resets_in_seconds: 60 })).toSatisfy((at) => at >= before + 60_000 && at <= Date.now() + 60_000);
  });

  it("is quoted only when it is about the client's own request", () => {
    expect(classify(400, { code: "invalid_prompt", message: "Bad prompt." }).message).toBe("Bad prompt.");
    expect(classify(401, { code: "invalid_api_key", message: "Bad key sk-123." }).message).not.toContain("sk-123");
  });
});

describe.each(Object.entries(WITH_STATUS))("the status and headers of %s", (_shape, classify) => {
  it.each(BARE)("%i without a code is the fault of the %s: %s", (status, blame, reason) => {
    expect(classify(status, {})).toMatchObject({ blame, reason, status });
  });

  it("name the wait, ahead of the message, and the limit that is spent", () => {
    expect(classify(429, { message: "Try again in 9s." }, { "retry-after": "2" }).retryAfterMs).toBe(2000);
    expect(classify(429, {}, { "x-codex-active-limit": "large" }).limit).toBe("large");
    expect(classify(429, {}, { "x-codex-active-limit": "premium" }).limit).toBeUndefined();
  });
});

it.each(["rate limit reached", "model x not found", "responses api is not enabled", "request too large for x"])(
  "blames no account when an error quotes a client that wrote %j",
  (words) => {
    const body = JSON.stringify({ error: { message: `Invalid value: '${words}'.` } });
    expect(classifyResponse(400, {}, body).blame).toBe("client");
  },
);

describe("a refused upgrade", () => {
  it.each(NAMED)("with %i %j stands only if it is about the account", (status, error, blame, reason) => {
    const expected = blame === "account" ? { blame, reason } : { blame: "route", reason: "upgrade_blocked" };
    expect(classifyHandshake(status, {}, JSON.stringify({ error }))).toMatchObject({ ...expected, phase: "handshake" });
  });

  it.each([
    [401, "unauthorized"],
    [429, "rate_limited"],
    [407, "unreachable"],
    [403, "upgrade_blocked"],
    [426, "upgrade_blocked"],
  ])("with %i and a page of HTML is %s", (status, reason) =>
    expect(classifyHandshake(status, {}, "<html>No</html>").reason).toBe(reason),
  );
});

describe("a connection's own error", () => {
  it.each([
    ["connect", "route", "unreachable"],
    ["handshake", "route", "upgrade_blocked"],
    ["upload", "socket", "broken"],
    ["output", "socket", "broken"],
  ])("in the phase %s is the fault of the %s: %s", (phase, blame, reason) =>
    expect(classifyNetworkError({ code: "ECONNRESET" }, phase)).toMatchObject({ blame, reason, phase }),
  );
});
