import { errors, faults, PAIRS, userMessage } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { accountsOf, PAIR_TITLE } from "../support/pairs.js";

const LOGIN = { id: "a", kind: "codex" };
const BRIEF_LIMIT = faults.error(errors.rateLimited(0.05));
const equal = (...accounts) => accounts.map((account) => ({ priority: 0, ...account }));
const served = (mock) => accountsOf(mock.requests.filter(({ outcome }) => outcome === "completed"));

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  const start = async (accounts, options) => {
    const gateway = await startGateway({ pair, accounts, ...options });
    // A connection for each turn, so that no socket's session decides the account.
    return { ...gateway, ask: async (body) => (await gateway.connect()).turn({ input: "hi", ...body }) };
  };

  describe.each([
    ["a compaction item", (encrypted_content) => ({ type: "compaction", encrypted_content })],
    [
      "a sub-agent's message",
      (encrypted_content) => ({ type: "agent_message", content: [{ type: "encrypted_content", encrypted_content }] }),
    ],
  ])("a conversation with %s that only a can read", (_name, itemOf) => {
    const body = (a) => ({ input: [itemOf(a.encryptedContent), userMessage("go on")], prompt_cache_key: "s" });

    it("completes every turn on a through its rate limits, and asks b only once", async () => {
      const { a, b, ask } = await start(["a", "b"]);
      await ask(body(a));
      for (let turn = 0; turn < 3; turn++) {
        a.once(BRIEF_LIMIT);
        expect((await ask(body(a))).text).toBe("Hello from a.");
      }
      expect(b.requests).toHaveLength(1);
    });

    it("finds a though b is preferred", async () => {
      const { a, ask } = await start(["b", "c", "a"]);
      expect((await ask(body(a))).text).toBe("Hello from a.");
    });

    it("is told that a is spent, not that it is broken, and goes on when a is back", async () => {
      const { a, ask, gateway } = await start(["a", "b"]);
      await ask(body(a));
      a.once(faults.error(errors.spent()));
      expect((await ask(body(a))).status).toBe(429);
      gateway.pool.clearCooldown("a");
      expect((await ask(body(a))).text).toBe("Hello from a.");
    });

    it("moves when a is spent and b can read it after all", async () => {
      const { a, ask } = await start(["a", { id: "b", mock: { acceptForeignEncryptedContent: true } }]);
      await ask(body(a));
      a.always(faults.error(errors.spent()));
      expect((await ask(body(a))).text).toBe("Hello from b.");
    });
  });

  describe.each([
    ["a conversation", { conversation: "x" }],
    ["a prompt", { prompt: { id: "x" } }],
    ["a vector store", { tools: [{ type: "file_search", vector_store_ids: ["x"] }] }],
    ["a file", { input: [{ role: "user", content: [{ type: "input_file", file_id: "x" }] }] }],
  ])("%s that one account has", (_name, body) => {
    it("is always served there, in any session and through a rate limit, after one search", async () => {
      const { c, mock, ask } = await start(equal(LOGIN, { id: "b" }, { id: "c", mock: { resources: ["x"] } }));
      expect((await ask(body)).status).toBe(200);
      const searched = mock.requests.length;
      c.once(BRIEF_LIMIT);
      for (const session of "1234") expect((await ask({ ...body, prompt_cache_key: session })).status).toBe(200);
      expect(accountsOf(mock.requests.slice(searched))).toEqual(Array(5).fill("c"));
    });

    it("gets the upstream's 404 when no account has it, and cools none", async () => {
      const { mock, ask, gateway } = await start(["a", "b"]);
      expect([(await ask(body)).status, accountsOf(mock.requests)]).toEqual([404, ["a", "b"]]);
      expect(gateway.pool.status().map(({ state }) => state)).toEqual(["ready", "ready"]);
    });
  });

  it("serves a file in an input too long to be searched, in any session and through a rate limit", async () => {
    const { c, mock, ask, gateway } = await start(equal(LOGIN, { id: "b" }, { id: "c", mock: { resources: ["x"] } }));
    const input = [
      userMessage("long ".repeat(8000)),
      { role: "user", content: [{ type: "input_file", file_id: "x" }] },
    ];
    for (const prompt_cache_key of "1122") {
      c.once(BRIEF_LIMIT);
      expect((await ask({ input, prompt_cache_key })).text).toBe("Hello from c.");
    }
    expect(served(mock)).toHaveLength(4);
    expect(gateway.pool.status().map(({ state }) => state)).toEqual(["ready", "ready", "ready"]);
  });

  it("finds a file on the last of twelve accounts", async () => {
    const ids = [..."defghijklmn"];
    const { ask } = await start([...ids, { id: "a", mock: { resources: ["x"] } }]);
    const input = [{ role: "user", content: [{ type: "input_file", file_id: "x" }] }];
    expect((await ask({ input })).text).toBe("Hello from a.");
  });

  it("serves a reference to an item that history lacks on the account that has it, and never asks a login", async () => {
    const { a, c, mock, ask } = await start([LOGIN, "b", "c"]);
    const headers = { authorization: `Bearer ${c.apiKey}` };
    const made = await fetch(`${c.baseUrl}/responses`, { method: "POST", headers, body: '{"model":"m"}' });
    const input = [{ type: "item_reference", id: (await made.json()).output[0].id }, userMessage("go on")];
    c.once(BRIEF_LIMIT);
    expect((await ask({ input })).text).toBe("Hello from c.");
    expect([a.requests, served(mock)]).toEqual([[], ["c", "c"]]);
  });

  it("sends an explicit store: true to the key, and an omitted store to the preferred login", async () => {
    const { mock, ask } = await start([LOGIN, "b"]);
    await ask({ store: true, prompt_cache_key: "1" });
    await ask({ prompt_cache_key: "2" });
    expect(accountsOf(mock.requests)).toEqual(["b", "a"]);
  });

  it.each([
    ["there are logins alone", [LOGIN]],
    ["the key is not for this model", [LOGIN, { id: "b", models: ["other"] }]],
    ["the key turns out to lack the model", [LOGIN, { id: "b", mock: { models: ["other"] } }]],
  ])("serves store: true on a login when %s, and says so in the record", async (_name, accounts) => {
    const { ask, summary } = await start(accounts);
    expect((await ask({ store: true })).text).toBe("Hello from a.");
    expect((await summary()).attempts.at(-1).droppedFields).toEqual(["store"]);
  });

  it("believes a server that says it stored nothing, and sends the next store: true elsewhere", async () => {
    const { mock, ask } = await start([{ id: "a", transport: "sse", mock: { flavor: "local" } }, "b"]);
    await ask({ prompt_cache_key: "1" });
    await ask({ store: true, prompt_cache_key: "2" });
    expect(accountsOf(mock.requests)).toEqual(["a", "b"]);
  });

  it("gives max_output_tokens to a key of the same priority, which observes it", async () => {
    const { a, b, ask } = await start(equal(LOGIN, { id: "b" }));
    await Promise.all([..."12345678"].map((session) => ask({ max_output_tokens: 16, prompt_cache_key: session })));
    expect([a.requests.length, b.requests.length]).toEqual([0, 8]);
  });

  it("keeps max_output_tokens on a login that is preferred, and names the dropped field", async () => {
    const { ask, summary } = await start([LOGIN, "b"]);
    expect((await ask({ max_output_tokens: 16 })).text).toBe("Hello from a.");
    expect((await summary()).attempts[0].droppedFields).toEqual(["max_output_tokens"]);
  });

  it("takes a field that a login refuses, and that matters, to a key", async () => {
    const refusing = (id) => ({ id, kind: "codex", mock: { refuseParameters: ["top_logprobs"] } });
    const { c, mock, ask } = await start([refusing("a"), refusing("b"), "c"]);
    expect((await ask({ top_logprobs: 2 })).text).toBe("Hello from c.");
    expect([accountsOf(mock.requests), c.requests[0].body.top_logprobs]).toEqual([["a", "c"], 2]);
  });

  it("names the field that a login refuses when the key lacks the model", async () => {
    const { ask } = await start([
      { ...LOGIN, mock: { refuseParameters: ["top_logprobs"] } },
      { id: "b", mock: { models: ["other"] } },
    ]);
    expect((await ask({ top_logprobs: 1 })).error.message).toBe("Unsupported parameter: top_logprobs");
  });

  it("passes on a key's refusal of an unknown field from one send", async () => {
    const { mock, ask } = await start(["a", "b"]);
    expect([(await ask({ nonsense: 1 })).error.code, mock.requests.length]).toEqual(["unknown_parameter", 1]);
  });

  it("streams from another account when one organisation may not", async () => {
    const { ask } = await start([{ id: "a", mock: { streaming: false } }, "b"]);
    expect((await ask({})).text).toBe("Hello from b.");
  });
});

describe.each(["json", "sse"])("a background response for a %s client", (client) => {
  const ask = async (accounts) => {
    const { mock, connect } = await startGateway({ pair: { client, upstream: "auto" }, accounts });
    return { mock, ...(await (await connect()).turn({ input: "hi", background: true })) };
  };

  it("goes to the key", async () => {
    const { status, mock } = await ask([LOGIN, "b"]);
    expect([status, accountsOf(mock.requests)]).toEqual([200, ["b"]]);
  });

  it("is refused with the reason where there are logins alone", async () => {
    const { status, error, mock } = await ask([LOGIN]);
    expect([status, error.param, mock.requests]).toEqual([400, "background", []]);
    expect(error.message).toContain("API key");
  });
});
