import { errors, faults, PAIRS } from "@turnpike/testkit";
import OpenAI from "openai";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { accountsOf, PAIR_TITLE } from "../support/pairs.js";

const model = "mock-model";
const CALLS = [
  { kind: "search", path: "/alpha/search", body: { model, input: "news" } },
  { kind: "images", path: "/images/generations", body: { model, prompt: "A road", user: "u" } },
  { kind: "embeddings", path: "/embeddings", body: { model, input: [[1, 2], [3]] } },
];

describe.each(CALLS)("POST $path", ({ kind, path, body }) => {
  const start = async (options = {}) => {
    const test = await startGateway({ accounts: ["a", "b"], ...options });
    const sdk = new OpenAI({ baseURL: test.url, apiKey: test.key });
    const calls = () => test.mock.calls.filter((call) => call.kind === kind);
    return { ...test, post: () => sdk.post(path, { body }), calls };
  };

  it("goes up unchanged, and its tokens count", async () => {
    const { post, calls, summary } = await start();
    await post();
    expect(calls().map((call) => call.body)).toEqual([body]);
    const { call, tokens } = await summary();
    expect([call, tokens.input > 0]).toEqual([kind, true]);
  });

  it("is held to the key's models", async () => {
    const { post, calls } = await start({ clients: [{ id: "test", key: "tp-test-client-key", models: ["other"] }] });
    await expect(post()).rejects.toMatchObject({ status: 403, code: "model_not_allowed" });
    expect(calls()).toEqual([]);
  });

  it.each([
    ["lacks the endpoint", { status: 404, body: '{"detail":"Not Found"}' }],
    ["is rate-limited", errors.rateLimited(30)],
  ])("moves from an account that %s", async (_why, error) => {
    const { a, post, calls } = await start();
    a.always(faults.onCall(kind, faults.error(error)));
    await post();
    expect(accountsOf(calls())).toEqual(["a", "b"]);
  });

  it.each([
    ["a reset", faults.reset()],
    ["a 504", faults.error({ status: 504, body: "" })],
  ])("is sent again by neither the gateway nor the SDK after %s", async (_what, fault) => {
    const { a, post, calls } = await start();
    a.always(faults.onCall(kind, fault));
    await expect(post()).rejects.toMatchObject({ status: 502 });
    expect(calls()).toHaveLength(1);
  });
});

it("sends a login a search without the changes that its creates get", async () => {
  const { fetch, mock } = await startGateway({ accounts: [{ id: "a", kind: "codex" }] });
  const body = { model, input: "news", max_output_tokens: 100 };
  expect((await fetch("/v1/alpha/search", { method: "POST", body: JSON.stringify(body) })).status).toBe(200);
  expect(mock.calls.find(({ kind }) => kind === "search").body).toEqual(body);
});

it("refuses to stream images before any is made", async () => {
  const { fetch, mock } = await startGateway();
  const reply = await fetch("/v1/images/generations", { method: "POST", body: '{"prompt":"x","stream":true}' });
  expect([reply.status, (await reply.json()).error.param, mock.calls]).toEqual([400, "stream", []]);
});

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  it("passes Codex's headers up, and its safety buffering down", async () => {
    const { a, connect } = await startGateway({ pair });
    const up = {
      "x-codex-parent-thread-id": "t0",
      "x-codex-guardian": "reviewer",
      "x-openai-internal-codex-residency": "us",
    };
    a.once(faults.headers({ "x-codex-safety-buffering-faster-model": "the-faster-one" }));
    const result = await (await connect({ headers: { ...up, originator: "codex_exec" } })).turn({ input: "hi" });
    expect(a.requests[0].headers).toMatchObject(up);
    expect(JSON.stringify(result)).toContain("the-faster-one");
  });

  it("passes on ?beta=true, and no other parameter", async () => {
    const { a, url, mock, connect } = await startGateway({ pair });
    await (await connect({ url: `${url}/responses?beta=true&api-key=1` })).turn({ input: "hi" });
    expect((pair.upstream === "sse" ? a.requests : mock.handshakes)[0].path).toMatch(/\/responses\?beta=true$/);
  });

  it("takes an empty previous_response_id for none", async () => {
    const { a, connect } = await startGateway({ pair });
    expect((await (await connect()).turn({ input: "hi", previous_response_id: "" })).text).toBe("Hello from a.");
    expect(a.requests[0].body).not.toHaveProperty("previous_response_id");
  });
});
