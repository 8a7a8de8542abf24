import { createGate, errors, faults, PAIRS, userMessage, waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { accountsOf, countOf, PAIR_TITLE } from "../support/pairs.js";

const EQUAL = ["a", { id: "b", priority: 0 }];
const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  const start = async (options = {}) => {
    const gateway = await startGateway({ accounts: ["a", "b"], pair, ...options });
    let sessions = 0;
    const ask = async (body = {}, headers = {}) =>
      (await gateway.connect({ headers })).turn({ input: `session ${sessions++}`, ...body });
    return { ...gateway, ask, status: () => gateway.gateway.pool.status() };
  };

  it("answers for a spent pool with the earlier reset, and then calls no upstream", async () => {
    const { a, b, mock, ask } = await start();
    const resetsAt = inSeconds(600);
    a.always(faults.error(errors.spent({ resetsAt: resetsAt + 3000 })));
    b.always(faults.error(errors.spent({ resetsAt })));
    const refusal = { status: 429, error: { type: "usage_limit_reached", resets_at: resetsAt } };
    expect(await ask()).toMatchObject(refusal);
    expect(await ask()).toMatchObject(refusal);
    expect(accountsOf(mock.requests)).toEqual(["a", "b"]);
  });

  it.each(["headers", "an event"])(
    "sends new sessions to the account with more quota left, read from %s, and tells no client",
    async (form) => {
      const { a, b, mock, ask, status } = await start({ accounts: EQUAL });
      for (const [account, used_percent] of [
        [a, 97],
        [b, 10],
      ]) {
        if (form === "headers") account.set({ headers: { "x-codex-primary-used-percent": String(used_percent) } });
        else
          account.always(
            faults.events([
              { type: "codex.rate_limits", rate_limits: { primary: { used_percent, reset_at: inSeconds(60) } } },
            ]),
          );
      }
      const results = [];
      for (let turn = 0; turn < 5; turn++) results.push(await ask({}, { originator: "codex_exec" }));
      expect(accountsOf(mock.requests).join("")).toBe("abbbb");
      expect(status().map(({ state, quota }) => [state, quota[0].usedPercent])).toEqual([
        ["resting", 97],
        ["ready", 10],
      ]);
      expect(JSON.stringify(results)).not.toMatch(/used.percent|rate_limits/);
    },
  );

  it("rests a preferred account near its limit, and still uses it when nothing else is left", async () => {
    const { a, b, mock, ask } = await start();
    a.set({
      headers: {
        "x-ratelimit-limit-tokens": "1000",
        "x-ratelimit-remaining-tokens": "10",
        "x-ratelimit-reset-tokens": "6m0s",
      },
    });
    await ask();
    await ask();
    b.always(faults.error(errors.insufficientQuota()));
    expect((await ask()).text).toBe("Hello from a.");
    expect(accountsOf(mock.requests).join("")).toBe("abba");
  });

  it.each([
    ["a 500", errors.serverError(), 20_000],
    ["a 429", { status: 429 }, 1000],
  ])(
    "completes 30 parallel turns that a refuses with %s and b takes five at a time, as one failure of a",
    async (_name, refusal, firstHoldMs) => {
      const { a, b, ask, logs } = await start();
      const gate = createGate();
      a.always([faults.hold(gate), faults.error(refusal)]);
      b.set({ maxConcurrent: 5 }).always(faults.hold(100));
      const turns = Array.from({ length: 30 }, () => ask());
      await waitFor(() => a.requests.length === 30);
      const releasedAt = Date.now();
      gate.release();
      const holdsOfA = () => logs.filter(({ account, state }) => account === "a" && state);
      await waitFor(() => b.requests.length >= 30);
      const [first] = holdsOfA();
      expect(first.until - releasedAt).toBeGreaterThanOrEqual(firstHoldMs);
      expect(holdsOfA().filter(({ until }) => until <= first.until + firstHoldMs / 2)).toHaveLength(1);
      expect((await Promise.all(turns)).map(({ text }) => text)).toEqual(Array(30).fill("Hello from b."));
    },
  );

  it("runs other models on an account whose limit for one model is spent", async () => {
    const { a, mock, ask } = await start();
    a.always(faults.error(errors.spent({ limit: "codex_large" })), ({ body }) => body.model === "large");
    for (const model of ["large", "small", "large"]) await ask({ model });
    expect(accountsOf(mock.requests).join("")).toBe("abab");
  });

  it("lets the operator clear a reset that was announced for six days on", async () => {
    const { a, ask, gateway } = await start();
    a.once(faults.error(errors.spent({ resetsAt: inSeconds(6 * 86_400) })));
    await ask();
    expect((await ask()).text).toBe("Hello from b.");
    gateway.pool.clearCooldown("a");
    expect((await ask()).text).toBe("Hello from a.");
  });

  it("leaves out accounts without the model, or that the client may not use", async () => {
    const clients = [{ id: "held", key: "tp-key-of-held-client", accounts: ["a", "c"] }];
    const { mock, ask } = await start({
      clients,
      accounts: [{ id: "a", models: ["small"] }, "b", { id: "c", models: ["large"] }],
    });
    await ask({ model: "small" });
    await ask({ model: "large" });
    expect(await ask({ model: "other" })).toMatchObject({ status: 400, error: { code: "model_not_found" } });
    expect(accountsOf(mock.requests)).toEqual(["a", "c"]);
  });

  it("tries another account, without a cooldown, when the upstream lacks the model", async () => {
    const { mock, ask, status } = await start({
      accounts: [
        { id: "a", mock: { models: ["small"] } },
        { id: "b", mock: { models: ["large"] } },
      ],
    });
    expect((await ask({ model: "large" })).text).toBe("Hello from b.");
    expect(await ask({ model: "other" })).toMatchObject({ status: 400, error: { code: "model_not_found" } });
    expect([accountsOf(mock.requests).join(""), status()[0].state]).toEqual(["abab", "ready"]);
  });

  it.each([
    ["is rate-limited", errors.rateLimited(60), 8, 429],
    ["is spent", errors.spent(), 8, 429],
    ["is failing", errors.serverError(), 2, 503],
  ])("does not deny a model whose only account %s", async (_name, error, maxSends, status) => {
    const accounts = ["a", { id: "b", mock: { models: ["small"] } }];
    const { a, ask } = await start({ accounts, limits: { maxSends } });
    a.always(faults.error(error));
    expect((await ask({ model: "large" })).status).toBe(status);
  });

  it("holds each account to maxConcurrent, and lets the other turns wait", async () => {
    const { a, b, mock, ask } = await start({
      accounts: [
        { id: "a", maxConcurrent: 2 },
        { id: "b", maxConcurrent: 1 },
      ],
    });
    const gate = createGate();
    for (const account of [a, b]) account.always(faults.hold(gate));
    const turns = Array.from({ length: 10 }, () => ask());
    await waitFor(() => mock.requests.length === 3);
    gate.release();
    expect((await Promise.all(turns)).map(({ error }) => error)).toEqual(Array(10).fill(undefined));
    expect([a.load.peak, b.load.peak]).toEqual([2, 1]);
  });

  it("bounds that wait, and answers 429 with retry-after", async () => {
    const { a, mock, ask, summary } = await start({
      accounts: [{ id: "a", maxConcurrent: 1 }],
      timeouts: { queue: "200ms" },
    });
    a.once(faults.stall());
    void ask();
    await mock.waitForRequest();
    expect(await ask()).toMatchObject({ status: 429, headers: { "retry-after": "1" } });
    expect((await summary()).waitedMs).toBeGreaterThanOrEqual(200);
  });

  it("knows a rate limit that has neither status nor code by its words", async () => {
    const { a, ask, status } = await start({ accounts: ["a"] });
    const message = "Rate limit is exceeded. Try again in 30 seconds.";
    a.always(faults.events([{ type: "error", code: null, message, param: null }], "preamble"));
    expect(await ask()).toMatchObject({ error: { code: "rate_limit_exceeded" } });
    expect([a.requests.length, status()[0].state]).toEqual([1, "rate_limited"]);
  });

  it("maps an Azure deployment, and moves on unseen from its flat rate-limit error", async () => {
    const azure = { id: "a", kind: "azure", deployments: { large: "prod-large" }, mock: { models: ["prod-large"] } };
    const { a, b, ask } = await start({ accounts: [azure, "b"] });
    a.once(faults.error(errors.rateLimited(30), { after: "preamble", as: "flat" }));
    const result = await ask({ model: "large" });
    expect([result.text, countOf(result, "response.created")]).toEqual(["Hello from b.", 1]);
    expect([a.requests[0].body.model, b.requests[0].body.model]).toEqual(["prod-large", "large"]);
  });
});

it.each(["websocket", "sse"])(
  "keeps each of eight interleaved conversations on one account, and uses both (%s upstream)",
  async (upstream) => {
    const { connect } = await startGateway({ accounts: EQUAL, pair: { client: "sse", upstream } });
    const client = await connect();
    const inputs = Array.from({ length: 8 }, (_, number) => [
      { role: "developer", content: "Shared." },
      userMessage(`Task ${number}`),
    ]);
    const answers = inputs.map(() => new Set());
    for (const round of [0, 1, 2, 3]) {
      for (const number of [...inputs.keys()].sort(
        (one, other) => ((one * (2 * round + 1)) % 8) - ((other * (2 * round + 1)) % 8),
      )) {
        const { text, output } = await client.turn({ store: false, input: inputs[number] });
        inputs[number].push(...output, userMessage("Go on."));
        answers[number].add(text);
      }
    }
    expect(answers.map(({ size }) => size)).toEqual(Array(8).fill(1));
    expect(new Set(answers.flatMap((texts) => [...texts])).size).toBe(2);
  },
);
