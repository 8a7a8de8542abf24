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
    expect(summaries.filter(({ tokens }) => tokens.total > 0)).toMatchObject([
      { model: "mock-model", tokens: { total: usage.total_tokens } },
    ]);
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

  it("is not free for a client that leaves each stream before its end", async () => {
    const { a, sdk, summary } = await start();
    a.once(faults.stall("firstDelta"));
    let id = "";
    const leaveAtText = async (events) => {
      for await (const event of await events) {
        id = event.response?.id ?? id;
        if (event.type === "response.output_text.delta") break;
      }
    };
    await leaveAtText(sdk.responses.create({ ...BACKGROUND, stream: true }));
    await summary(0);
    await leaveAtText(sdk.responses.retrieve(id, { stream: true }));
    for (const row of [await summary(0), await summary(1)]) {
      expect([row.estimated, row.model, row.tokens.output > 0]).toEqual([true, "mock-model", true]);
    }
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
