import { createGate, errors, faults, transcript, waitFor } from "@turnpike/testkit";
import OpenAI from "openai";
import { describe, expect, it } from "vitest";
import { accountsOn, spawnGateway, startGateway, startMock } from "../support/index.js";
import { accountsOf } from "../support/pairs.js";

const CLIENTS = ["one", "two"].map((id) => ({ id, key: `tp-key-of-client-${id}` }));
const HI = { model: "mock-model", input: "hi" };
const sdkFor = (url, apiKey) => new OpenAI({ baseURL: url, apiKey, maxRetries: 0 });

const start = async (options = {}) => {
  const gateway = await startGateway({ accounts: ["a", "b"], clients: CLIENTS, ...options });
  return { ...gateway, sdk: sdkFor(gateway.url, gateway.key), stranger: sdkFor(gateway.url, CLIENTS[1].key) };
};

describe("/v1/models", () => {
  it.each(["openai", "codex"])(
    "has Codex's shape or the SDK's, held to the key's list, over a %s account",
    async (kind) => {
      const clients = [{ ...CLIENTS[0], models: ["small", "absent"] }];
      const { sdk, fetch } = await start({
        clients,
        accounts: [{ id: "a", kind }],
        mock: { models: ["small", "large"] },
      });
      expect((await sdk.models.list()).data.map(({ id }) => id)).toEqual(["small"]);
      expect(await (await fetch("/v1/models?client_version=1.0.0")).json()).toEqual({
        models: [{ slug: "small", display_name: "small" }],
      });
    },
  );

  it("joins an upstream's catalogue with the models that accounts name", async () => {
    const { sdk } = await start({
      accounts: [
        { id: "a", models: ["named"] },
        { id: "b", mock: { models: ["listed"] } },
      ],
    });
    expect((await sdk.models.list()).data.map(({ id }) => id).sort()).toEqual(["listed", "named"]);
  });
});

describe("/v1/models/{id}", () => {
  const NOT_FOUND = { status: 404, code: "model_not_found" };

  it.each(["openai", "codex"])("gives a model of a %s account, unless the key may not use it", async (kind) => {
    const odd = "ft:org/small 1.5";
    const { sdk, stranger } = await start({
      clients: [{ ...CLIENTS[0], models: [odd, "absent"] }, CLIENTS[1]],
      accounts: [{ id: "a", kind }],
      mock: { models: [odd, "large"] },
    });
    expect(await sdk.models.retrieve(odd)).toMatchObject({ id: odd, object: "model" });
    expect((await stranger.models.retrieve("large")).id).toBe("large");
    for (const id of ["large", "absent"]) await expect(sdk.models.retrieve(id)).rejects.toMatchObject(NOT_FOUND);
  });

  it("knows a name that a pattern maps to another", async () => {
    const { sdk } = await start({ models: [{ match: "claude-*", use: "mock-model" }] });
    expect((await sdk.models.retrieve("claude-opus")).id).toBe("claude-opus");
    await expect(sdk.models.retrieve("other")).rejects.toMatchObject(NOT_FOUND);
  });

  it("knows the names that the key's own accounts give, and never puts an id in an upstream's path", async () => {
    const { sdk, stranger, mock, fetch } = await start({
      clients: [CLIENTS[0], { ...CLIENTS[1], accounts: ["a"] }],
      accounts: [
        { id: "a", models: ["named"] },
        { id: "b", modelNames: { fast: "mock-model" } },
      ],
    });
    for (const id of ["named", "fast"]) expect((await sdk.models.retrieve(id)).id).toBe(id);
    await expect(stranger.models.retrieve("fast")).rejects.toMatchObject(NOT_FOUND);
    expect((await fetch("/v1/models/..%2Ffiles%zz?client_version=1")).status).toBe(404);
    expect(new Set(mock.calls.map(({ path }) => path))).toEqual(new Set(["/v1/models"]));
  });
});

describe("a count of input tokens", () => {
  it("goes to an account that has the model, under its name there, and is not billed", async () => {
    const { sdk, mock, summary } = await start({
      accounts: [
        { id: "a", models: ["other"] },
        { id: "b", models: ["fast"], modelNames: { fast: "mock-model" } },
      ],
    });
    const { inputTokens } = sdk.responses;
    expect(await inputTokens.count({ ...HI, model: "fast" })).toEqual({
      object: "response.input_tokens",
      input_tokens: 10,
    });
    expect(mock.calls.map(({ account, body }) => [account, body])).toEqual([["b", HI]]);
    expect(await summary()).toMatchObject({ call: "input_tokens", estimated: false, tokens: { total: 0 } });
    await expect(inputTokens.count(HI)).rejects.toMatchObject({ status: 400, code: "model_not_found" });
  });

  it("tells a key with no models that its list is empty", async () => {
    const { sdk } = await start({ clients: [{ ...CLIENTS[0], models: [] }] });
    await expect(sdk.responses.inputTokens.count(HI)).rejects.toThrow('Its "models" list is empty.');
  });

  it("is held to the key's models, and not to its budget", async () => {
    const { sdk } = await start({ clients: [{ ...CLIENTS[0], models: ["mock-model"], tokensPerDay: 1 }] });
    const { responses } = sdk;
    await expect(responses.inputTokens.count({ ...HI, model: "large" })).rejects.toMatchObject({
      code: "model_not_allowed",
    });
    await responses.create(HI);
    expect((await responses.inputTokens.count(HI)).input_tokens).toBe(10);
  });

  it.each([true, false])("covers the client's own conversation, and no other's (store: %s)", async (store) => {
    const { a, mock, sdk, stranger, gateway, connect } = await start();
    a.once(faults.error(errors.serverError()));
    const { responseId } = await (await connect()).turn({ ...HI, store });
    gateway.pool.clearCooldown("a");
    const followUp = { ...HI, previous_response_id: responseId };
    await expect(stranger.responses.inputTokens.count(followUp)).rejects.toMatchObject({
      code: "previous_response_not_found",
    });
    expect((await sdk.responses.inputTokens.count(followUp)).input_tokens).toBe(30);
    expect(accountsOf(mock.calls)).toEqual(["b"]);
  });

  it("moves on from an account that fails", async () => {
    const { a, mock, sdk } = await start();
    a.once(faults.onCall("input_tokens", faults.error(errors.serverError())));
    await sdk.responses.inputTokens.count(HI);
    expect(accountsOf(mock.calls)).toEqual(["a", "b"]);
  });

  it("is never sent with a ChatGPT login", async () => {
    const { mock, sdk, stranger } = await start({
      clients: [CLIENTS[0], { ...CLIENTS[1], accounts: ["a"] }],
      accounts: [{ id: "a", kind: "codex" }, "b"],
    });
    await sdk.responses.inputTokens.count(HI);
    await expect(stranger.responses.inputTokens.count(HI)).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining("API key"),
    });
    expect(accountsOf(mock.calls.filter(({ kind }) => kind === "input_tokens"))).toEqual(["b"]);
  });
});

describe.each([
  ["models", 404, (sdk) => sdk.models.list()],
  ["compact", 501, (sdk) => sdk.responses.compact(HI)],
  ["input_tokens", 405, (sdk) => sdk.responses.inputTokens.count(HI)],
])("an upstream that has no endpoint for %s (status %i)", (kind, status, call) => {
  const missing = faults.error({ status, body: "No such page." });
  const lacks = kind === "compact" ? missing : faults.onCall(kind, missing);

  it("is passed over, or named to the client after one try, and its account is unharmed", async () => {
    const { a, b, sdk, gateway, summary } = await start();
    a.always(lacks);
    await call(sdk);
    b.always(lacks);
    await expect(call(sdk)).rejects.toMatchObject({ status: 400, message: expect.stringContaining("has no") });
    expect((await summary(1)).attempts).toHaveLength(2);
    expect(gateway.pool.status().map(({ state }) => state)).toEqual(["ready", "ready"]);
  });
});

it("compacts on b when a is spent, past the first-event timeout, and records the usage", async () => {
  const { a, b, sdk, summary } = await start({ timeouts: { firstEvent: "100ms", idle: "5s" } });
  a.once(faults.error(errors.spent()));
  b.once(faults.hold(500));
  const { output, usage } = await sdk.responses.compact(HI);
  expect(output.at(-1).type).toBe("compaction");
  expect(await summary()).toMatchObject({
    call: "compact",
    accountId: "b",
    estimated: false,
    tokens: { total: usage.total_tokens },
  });
});

describe("a stored response", () => {
  it("is fetched, listed, continued and deleted on the account that has it", async () => {
    const { a, mock, sdk, gateway, summary } = await start();
    a.once(faults.error(errors.serverError()));
    const { id } = await sdk.responses.create(HI);
    gateway.pool.clearCooldown("a");
    expect((await sdk.responses.retrieve(id)).output_text).toBe("Hello from b.");
    expect((await summary(1)).tokens.total).toBe(0);
    expect((await sdk.responses.inputItems.list(id)).data).toHaveLength(1);
    await sdk.responses.create({ ...HI, previous_response_id: id });
    expect(mock.requests.at(-1)).toMatchObject({ account: "b", body: { previous_response_id: id } });
    await sdk.responses.delete(id);
    expect(accountsOf(mock.calls)).toEqual(["b", "b", "b"]);
    await expect(sdk.responses.retrieve(id)).rejects.toMatchObject({ status: 404 });
    await expect(sdk.responses.create({ ...HI, previous_response_id: id })).rejects.toMatchObject({
      code: "previous_response_not_found",
    });
  });

  it("does not exist for another client", async () => {
    const { mock, sdk, stranger } = await start();
    const { id } = await sdk.responses.create(HI);
    const { responses } = stranger;
    for (const call of [
      () => responses.retrieve(id),
      () => responses.cancel(id),
      () => responses.delete(id),
      () => responses.inputItems.list(id),
    ]) {
      await expect(call()).rejects.toMatchObject({ status: 404 });
    }
    await expect(responses.create({ ...HI, previous_response_id: id })).rejects.toMatchObject({
      code: "previous_response_not_found",
    });
    expect([mock.calls.length, mock.requests.length]).toEqual([0, 1]);
  });

  it("pins a conversation that names a file, and lets one that merely mentions it move", async () => {
    const { a, b, sdk } = await start({ limits: { maxSends: 2 } });
    a.set({ resources: ["file-1"] });
    const withFile = await sdk.responses.create({
      ...HI,
      input: [{ role: "user", content: [{ type: "input_file", file_id: "file-1" }] }],
    });
    const mention = await sdk.responses.create({ ...HI, input: 'What is "file_id": "x"?' });
    a.always(faults.error(errors.serverError()));
    await expect(sdk.responses.create({ ...HI, previous_response_id: withFile.id })).rejects.toMatchObject({
      status: 503,
    });
    expect(b.requests).toEqual([]);
    expect((await sdk.responses.create({ ...HI, previous_response_id: mention.id })).output_text).toBe("Hello from b.");
  });

  it("is continued after kill -9 on its own account alone: 503 while that fails, 429 when it is spent", async () => {
    const mock = await startMock();
    const before = await spawnGateway({ config: { accounts: accountsOn(mock, ["a", "b"]), limits: { maxSends: 2 } } });
    const { id } = await sdkFor(before.url, before.key).responses.create(HI);
    await before.stop("SIGKILL");

    const client = await (await spawnGateway({ dir: before.dir })).connect({ via: "sse" });
    const followUp = { previous_response_id: id, input: "more" };
    await client.turn(followUp);
    expect(transcript(mock.requests[1].context)).toEqual(["user: hi", "assistant: Hello from a.", "user: more"]);
    mock.account("a").times(2, faults.error(errors.serverError()));
    expect(await client.turn(followUp)).toMatchObject({ status: 503, headers: { "retry-after": "1" } });
    mock.account("a").once(faults.error(errors.spent()));
    expect(await client.turn(followUp)).toMatchObject({ status: 429, error: { code: "usage_limit_reached" } });
    expect(mock.account("b").requests).toEqual([]);
  });
});

describe("a background response", () => {
  const BACKGROUND = { ...HI, background: true };

  it("is polled to its end, and its tokens count once", async () => {
    const { a, sdk, summaries } = await start({ accounts: [{ id: "a", transport: "websocket" }] });
    const gate = createGate();
    a.once(faults.hold(gate, "preamble"));
    const { id, status } = await sdk.responses.create(BACKGROUND);
    expect([status, a.requests[0].transport]).toEqual(["queued", "sse"]);
    gate.release();
    await waitFor(async () => (await sdk.responses.retrieve(id)).status === "completed");
    const { usage } = await sdk.responses.retrieve(id);
    const [atOnce, rest, ...more] = summaries.filter(({ tokens }) => tokens.total > 0);
    expect([atOnce, rest, ...more]).toMatchObject([
      { call: "create", model: "mock-model", estimated: true },
      { call: "retrieve", model: "mock-model", estimated: false },
    ]);
    expect(atOnce.tokens.total + rest.tokens.total).toBe(usage.total_tokens);
  });

  it("can be resumed in a silence that outlasts the first-event timeout", async () => {
    const { a, sdk, summary } = await start({ timeouts: { firstEvent: "100ms" } });
    a.once(faults.hold(600, "preamble"));
    const { id } = await sdk.responses.create(BACKGROUND);
    const types = [];
    for await (const { type } of await sdk.responses.retrieve(id, { stream: true, starting_after: 2 }))
      types.push(type);
    expect(types.at(-1)).toBe("response.completed");
    expect((await summary(1)).attempts).toHaveLength(1);
  });

  it("is cancelled, and can be streamed again", async () => {
    const { a, sdk } = await start();
    a.once(faults.stall("firstDelta"));
    const { id } = await sdk.responses.create(BACKGROUND);
    for await (const event of await sdk.responses.retrieve(id, { stream: true }))
      if (event.type === "response.output_text.delta") break;
    expect((await sdk.responses.cancel(id)).status).toBe("cancelled");
  });

  it.each([false, true])("is never sent again once the upstream may have it (stream: %s)", async (stream) => {
    const { a, mock, url, key } = await start();
    a.once(faults.reset());
    const retrying = new OpenAI({ baseURL: url, apiKey: key });
    await expect(retrying.responses.create({ ...BACKGROUND, stream })).rejects.toMatchObject({ status: 502 });
    expect(mock.requests).toHaveLength(1);
  });

  it("moves on from a sure refusal", async () => {
    const { a, mock, sdk } = await start();
    a.once(faults.error(errors.spent()));
    await sdk.responses.create(BACKGROUND);
    expect(accountsOf(mock.requests)).toEqual(["a", "b"]);
  });
});
