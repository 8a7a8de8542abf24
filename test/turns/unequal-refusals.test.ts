import { faults, PAIRS } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { PAIR_TITLE } from "../support/pairs.js";
import { startPool } from "../support/start-pool.js";

const refuse = (status, message, more = {}) => faults.error({ status, message, ...more });
const LOCAL = { id: "a", transport: "sse", mock: { flavor: "local" } };
const HTTP = { client: "sse", upstream: "sse" };

describe.each(PAIRS.filter(({ client, upstream }) => client === upstream))(PAIR_TITLE, (pair) => {
  it.each([
    [400, "Unsupported tool type: code_interpreter"],
    [400, "Unsupported service_tier: flex"],
    [400, "Your organization must be verified to generate reasoning summaries."],
    [400, "x is not a multimodal model"],
    [402, "This request requires more credits, or fewer max_tokens."],
    [403, "Your input was flagged."],
    [404, "No such File object: file-1"],
    [429, "Rate limit reached for x on tokens per min: Limit 30000, Used 0, Requested 45000. Please try again in 30s."],
    [429, "Rate limit reached for gpt-image-2 on input-images per min: Limit 5, Used 5. Please try again in 30s."],
  ])("moves a turn on %i %s, and leaves the account to others", async (status, message) => {
    const { a, ask, order } = await startPool({ pair });
    a.once(refuse(status, message));
    expect([(await ask()).text, (await ask()).text, order()]).toEqual(["Hello from b.", "Hello from a.", "aba"]);
  });

  it.each([
    [500, "This model's maximum context length is 4096 tokens. However, you requested 5000 tokens."],
    [500, "the request exceeds the available context size, try increasing it"],
    [500, "litellm.ContextWindowExceededError: OpenAIException - Your input exceeds the context window of this model."],
    [502, "Your input exceeds the context window of this model. Please adjust your input and try again."],
    [500, "prompt is too long: 210000 tokens > 200000 maximum"],
  ])("knows a request that is too long by its words alone: %i %s", async (code, message) => {
    const { a, ask, order, status } = await startPool({ pair });
    a.once(refuse(code, message));
    expect(await ask()).toMatchObject({ status: 400, error: { message } });
    expect([order(), status().flatMap(({ cooldowns }) => cooldowns)]).toEqual(["a", []]);
  });

  it.each([
    ["reasoning.effort", "aba"],
    ["model", "abb"],
    ["None", "abb"],
  ])("takes a model that is not available for the field %s to %s", async (param, expected) => {
    const { a, ask, order } = await startPool({ pair });
    a.once(refuse(400, "The model is not available with these settings.", { param }));
    expect([(await ask()).text, (await ask()).status, order()]).toEqual(["Hello from b.", 200, expected]);
  });

  it("passes on a 403 that every account gives, less the account's ids", async () => {
    const { a, b, ask, order, status } = await startPool({ pair });
    const message = "Flagged for user-AbCdEf1234567890XyZaBcDe.";
    for (const account of [a, b]) account.once(refuse(403, message, { code: "flagged" }));
    expect(await ask()).toMatchObject({ status: 403, error: { code: "flagged", message: "Flagged for [redacted]." } });
    expect([order(), status().flatMap(({ cooldowns }) => cooldowns)]).toEqual(["ab", []]);
  });

  it.each([
    [null, 403],
    ["flagged", 400],
  ])("gives Codex an upstream's 403 with the code %s as a %i", async (code, status) => {
    const { a, connect } = await startPool({ pair, accounts: ["a"] });
    a.once(refuse(403, "No.", { code }));
    const codex = await connect({ headers: { originator: "codex_exec" } });
    expect((await codex.turn({ input: "hi" })).status).toBe(status);
  });

  it("serves other turns on a lone account that gave one request a 401 without naming its key", async () => {
    const { a, ask, order } = await startPool({ pair, accounts: ["a"] });
    a.once(refuse(401, "Workspace is not authorized in this region."));
    expect((await ask()).error.code).toBe("upstream_unauthorized");
    expect([(await ask()).text, order()]).toEqual(["Hello from a.", "aa"]);
  });

  it("moves a turn at the first silence on a reused connection", async () => {
    const { a, ask, order } = await startPool({ pair, timeouts: { firstEvent: "1s" } });
    await ask({}, "one");
    a.always(faults.stall());
    expect([(await ask({}, "one")).text, order()]).toEqual(["Hello from b.", "aab"]);
  });

  it("takes a conversation past a server that would ignore it", async () => {
    const { ask, order } = await startPool({ pair, accounts: [LOCAL, { id: "b", mock: { resources: ["conv_1"] } }] });
    expect([(await ask({ conversation: "conv_1", store: undefined })).text, order()]).toEqual(["Hello from b.", "ab"]);
  });

  it("refuses a conversation that every account would ignore", async () => {
    const { ask } = await startPool({ pair, accounts: [LOCAL] });
    const result = await ask({ conversation: "conv_1", store: undefined });
    expect(result).toMatchObject({ status: 400, error: { param: "conversation" } });
  });
});

it.each([
  ["says that it lacks it", refuse(404, "Response with id 'resp_1' not found.")],
  ["keeps no data", refuse(400, "Previous response cannot be used for this organization due to Zero Data Retention.")],
  ["refuses the field", refuse(400, "Unsupported parameter: previous_response_id")],
  ["ignores the field", faults.events([{ type: "response.created", response: { id: "resp_2", store: false } }])],
])("sends a follow-up with its parent's context to an upstream that %s", async (_name, fault) => {
  const { a, ask } = await startPool({ pair: HTTP, accounts: ["a"] });
  const { responseId } = await ask({ store: true, input: "first words" });
  a.once(fault);
  expect((await ask({ store: true, previous_response_id: responseId })).text).toBe("Hello from a.");
  expect(JSON.stringify(a.requests.at(-1).body.input)).toContain("first words");
});

it("leaves out another server's plain-text reasoning when it is refused", async () => {
  const { a, ask } = await startPool({ pair: HTTP, accounts: ["a"] });
  const reasoning = { type: "reasoning", summary: [], content: [{ type: "reasoning_text", text: "Hmm." }] };
  const question = { role: "user", content: "hi" };
  a.once(refuse(400, "Invalid 'input[0].content': array too long. Expected an array with maximum length 0."));
  expect((await ask({ input: [reasoning, question] })).text).toBe("Hello from a.");
  expect(a.requests.at(-1).body.input).toEqual([question]);
});

it.each([
  ["search", "/alpha/search", { status: 401, code: "invalid_api_key" }],
  ["images", "/images/generations", { status: 429, type: "usage_limit_reached" }],
  ["embeddings", "/embeddings", { status: 404, code: "model_not_found" }],
])("keeps the refusal of a call for %s from the account's turns", async (kind, path, error) => {
  const { a, ask, fetch } = await startPool({ pair: HTTP });
  a.always(faults.onCall(kind, faults.error(error)));
  const body = JSON.stringify({ model: "x", input: "hi", prompt: "hi" });
  expect((await fetch(`/v1${path}`, { method: "POST", body })).status).toBe(200);
  expect((await ask({ model: "x" })).text).toBe("Hello from a.");
});

it("names no organisation in the error of a stored response", async () => {
  const { a, ask, fetch } = await startPool({ pair: HTTP });
  const { responseId: id } = await ask({ store: true });
  const error = { code: "rate_limit_exceeded", message: "Rate limit reached in organization org-Ab12Cd." };
  a.always(
    faults.onCall("fetch", faults.error({ status: 200, body: JSON.stringify({ id, status: "failed", error }) })),
  );
  const response = await (await fetch(`/v1/responses/${id}`)).json();
  expect(response).toMatchObject({ id, status: "failed", error: { code: "rate_limit_exceeded" } });
  expect(response.error.message).not.toContain("Ab12Cd");
});
