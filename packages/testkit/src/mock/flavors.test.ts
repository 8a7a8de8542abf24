import { describe, expect, it, onTestFinished } from "vitest";
import { connectClient, startMockUpstream, transcript, userMessage } from "../index.js";

async function setUp(options = {}) {
  const mock = await startMockUpstream({ respond: () => ({ reasoning: "hm", text: "hi" }), ...options });
  onTestFinished(() => mock.close());
  const call = async (id, path, body) => {
    const { baseUrl, apiKey, chatgptAccountId } = mock.account(id);
    const headers = { authorization: `Bearer ${apiKey}`, "chatgpt-account-id": chatgptAccountId };
    const init = body ? { method: "POST", body: JSON.stringify({ model: "m", ...body }) } : {};
    const reply = await fetch(baseUrl + path, { headers, ...init });
    return { status: reply.status, headers: reply.headers, text: await reply.text() };
  };
  const create = (id, body) => call(id, "/responses", body);
  const answer = async (id, body) => JSON.parse((await create(id, { input: "1", ...body })).text);
  return { mock, call, create, answer };
}

it.each([
  ["openai", [200, 200, 200]],
  ["azure", [404, 200, 200]],
  ["codex", [200, 200, 404]],
  ["local", [404, 404, 200]],
])("%s has its own share of search, images and embeddings", async (flavor, statuses) => {
  const { call } = await setUp({ flavor });
  const replies = ["/alpha/search", "/images/generations", "/embeddings"].map((path) => call("a", path, { input: "" }));
  expect((await Promise.all(replies)).map(({ status }) => status)).toEqual(statuses);
});

describe("what one account made", () => {
  it("cannot be decrypted by another, in an item or in its content", async () => {
    const { mock, create } = await setUp();
    const { encryptedContent: encrypted_content } = mock.account("a");
    for (const item of [
      { type: "compaction", encrypted_content },
      { type: "agent_message", content: [{ type: "encrypted_content", encrypted_content }] },
    ]) {
      expect((await create("a", { input: [item] })).status).toBe(200);
      expect((await create("b", { input: [item] })).text).toContain("invalid_encrypted_content");
    }
  });

  it("can be referred to on that account alone, and only with its reasoning", async () => {
    const { mock, create, answer } = await setUp();
    const input = (await answer("a")).output.map(({ id }) => ({ type: "item_reference", id }));
    await create("a", { input });
    expect(transcript(mock.requests[1].context)).toEqual(["reasoning", "assistant: hi"]);
    expect((await create("b", { input })).status).toBe(404);
    expect((await create("a", { input: input.slice(1) })).text).toContain("without its required 'reasoning' item");
  });

  it("is refused for its id alone by another Azure resource", async () => {
    const { create, answer } = await setUp({ flavor: "azure" });
    const [, message] = (await answer("a")).output;
    expect((await create("b", { input: [message] })).text).toContain("different Azure OpenAI resource");
    expect((await create("b", { input: [{ ...message, id: undefined }] })).status).toBe(200);
  });
});

it.each([
  { conversation: "x" },
  { prompt: { id: "x" } },
  { tools: [{ type: "file_search", vector_store_ids: ["x"] }] },
  { input: [{ role: "user", content: [{ type: "input_file", file_id: "x" }] }] },
])("serves %j only on the account that has it", async (body) => {
  const { mock, create } = await setUp();
  mock.account("a", { resources: ["x"] });
  expect([(await create("a", body)).status, (await create("b", body)).status]).toEqual([200, 404]);
});

it("limits each model by itself, and tells a request that could never fit", async () => {
  const { create } = await setUp({ rateLimits: { m: { requests: 1, tokens: 100 } } });
  expect((await create("a", { input: "x".repeat(400) })).text).toContain("Request too large for m");
  expect((await create("a", {})).headers.get("x-ratelimit-remaining-requests")).toBe("0");
  expect((await create("a", {})).text).toContain("Rate limit reached for m");
  expect([(await create("a", { model: "other" })).status, (await create("b", {})).status]).toEqual([200, 200]);
});

it("as the ChatGPT backend, refuses with a bare detail, and lists models only for a version", async () => {
  const { call, create } = await setUp({ flavor: "codex" });
  expect((await create("a", { temperature: 1 })).text).toBe('{"detail":"Unsupported parameter: temperature"}');
  expect((await call("a", "/models")).status).toBe(400);
  expect((await call("a", "/models?client_version=0.0.0")).status).toBe(200);
});

it("as a local server, ignores a parent, says that it stored nothing, and has no WebSocket", async () => {
  const { mock, answer } = await setUp({ flavor: "local" });
  const { id, store } = await answer("a", { store: true });
  await answer("a", { previous_response_id: id, input: [userMessage("2")], unheard_of: 1 });
  expect([store, transcript(mock.requests[1].context)]).toEqual([false, ["user: 2"]]);
  const { baseUrl: url, apiKey: key } = mock.account("a");
  expect((await (await connectClient({ url, key, via: "websocket" })).turn({})).status).toBe(404);
});
