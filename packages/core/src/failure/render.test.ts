import { describe, expect, it } from "vitest";
import { asFailure, classifyEvent, parentNotFound, renderFailure, TurnEvent, TurnFailure } from "../index.js";

const render = (facts) =>
  renderFailure(new TurnFailure({ blame: "account", phase: "response", message: "Why.", ...facts }));

const ANSWERS = [
  ["spent", 429, "usage_limit_reached"],
  ["no_credit", 429, "usage_limit_reached"],
  ["rate_limited", 429, "rate_limit_exceeded"],
  ["busy", 429, "rate_limit_exceeded"],
  ["model_unsupported", 400, "model_not_found"],
  ["unauthorized", 502, "upstream_unauthorized"],
  ["forbidden", 502, "upstream_forbidden"],
  ["deactivated", 502, "upstream_forbidden"],
  ["overloaded", 503, "server_is_overloaded"],
  ["unreachable", 503, "upstream_unreachable"],
  ["unavailable", 503, "no_account_available"],
  ["timeout", 504, "upstream_timeout"],
  ["deadline", 504, "turn_deadline_exceeded"],
  ...["broken", "server_error", "protocol", "socket_aged", "upgrade_blocked", "too_large"].map((reason) => [
    reason,
    502,
    "upstream_error",
  ]),
];

describe("renderFailure", () => {
  it.each(ANSWERS)("answers %s with %i %s in every form", (reason, status, code) => {
    const rendered = render({ reason, status: 418, code: "the_upstreams_own" });
    const error = { code, message: "Why." };
    expect(rendered).toMatchObject({ status, body: { error } });
    expect(rendered.frame().toJSON()).toMatchObject({ type: "error", status, error, headers: rendered.headers });
    expect(rendered.streamEnd("resp_1").toJSON()).toMatchObject({
      type: "response.failed",
      response: { id: "resp_1", error: reason === "overloaded" ? { ...error, code: "server_error" } : error },
    });
    // Without it, Codex gives the turn up at once.
    expect("retry-after" in rendered.headers).toBe(status === 429 || status === 503);
  });

  it.each(ANSWERS)("answers %s after output with an error that clients retry", (reason) => {
    expect(render({ reason, phase: "output" })).toMatchObject({
      status: 502,
      body: { error: { code: "server_error" } },
    });
  });

  it.each([
    [undefined, "1"],
    [1, "1"],
    [2001, "3"],
  ])("rounds a wait of %s ms up to %s s", (retryAfterMs, seconds) => {
    expect(render({ reason: "rate_limited", retryAfterMs }).headers).toEqual({ "retry-after": seconds });
  });

  it("tells of a spent pool in the type, with its reset, and stops the SDK's retries", () => {
    expect(render({ reason: "spent", resetsAt: 4_000_000_000_000 })).toMatchObject({
      headers: { "x-should-retry": "false" },
      body: { error: { type: "usage_limit_reached", resets_at: 4_000_000_000 } },
    });
  });

  it("stops the SDK from repeating a request that may be running", () => {
    expect(render({ reason: "broken", mayBeRunning: true }).headers).toEqual({ "x-should-retry": "false" });
  });

  it("answers an unknown parent with the code that makes clients send everything", () => {
    const error = { code: "previous_response_not_found", param: "previous_response_id" };
    expect(renderFailure(parentNotFound("resp_1")).frame().toJSON()).toMatchObject({ status: 400, error });
  });

  it("passes on a failed response that is the request's fault, and no other", () => {
    const failed = (code) =>
      TurnEvent.of({ type: "response.failed", response: { id: "resp_1", error: { code, message: "Not for org-7." } } });
    const own = failed("context_length_exceeded");
    expect(String(renderFailure(classifyEvent(own)).frame().bytes)).toBe(
      String(own.bytes).replace("org-7", "[redacted]"),
    );
    expect(String(renderFailure(classifyEvent(failed("insufficient_quota"))).frame().bytes)).not.toContain("Not for");
  });

  it("answers an unexpected error with 500, without its text", () => {
    const { status, body } = renderFailure(asFailure(new TypeError("a secret")));
    expect(status).toBe(500);
    expect(body.error.message).not.toContain("secret");
  });
});
