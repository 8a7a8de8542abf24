import { PAIRS } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { ADMIN_KEY, accountsOn, runTurnpike, spawnGateway, startGateway, startMock } from "../support/index.js";
import { PAIR_TITLE } from "../support/pairs.js";

const usage = { input: 600, output: 400 };
const mock = { respond: () => ({ text: "Done.", usage }) };
const client = (id, limits = {}) => ({ id, key: `key-of-${id}`, ...limits });
const prices = { "mock-*": { input: 1000, output: 1000 } };
const GPT_5 = { input: "hi", model: "gpt-5" };
const GPT_5_COST = (600 * 1.25 + 400 * 10) / 1e6;
const inMoney = { budgets: [{ per: "day", cost: 0.004 }] };

describe("GET /v1/usage", () => {
  it("gives a client its own usage and what is left of each limit, as the keys API does", async () => {
    const limits = {
      team: "web",
      tokensPerDay: 1000,
      requestsPerMinute: 100,
      maxConcurrent: 3,
      expiresAt: "2099-01-01",
    };
    const {
      connect,
      fetch,
      mock: upstream,
    } = await startGateway({
      mock,
      prices,
      clients: [client("ci", limits), client("colleague", { team: "web" })],
      teams: [{ id: "web", budgets: [{ per: "month", cost: 10 }] }],
    });
    for (const id of ["ci", "colleague"]) await (await connect({ key: client(id).key })).turn({ input: "hi" });
    const answer = await (await fetch("/v1/usage?client=colleague")).json();
    expect(answer).toMatchObject({
      client: "ci",
      usage: { day: { tokens: 1000, cost: 1 }, month: { tokens: 1000, cost: 1 } },
      limits: {
        expiresAt: "2099-01-01T00:00:00.000Z",
        requestsPerMinute: { limit: 100, used: 1, remaining: 99 },
        maxConcurrent: { limit: 3, used: 0, remaining: 3 },
        budgets: [
          { scope: "client", per: "day", unit: "tokens", limit: 1000, used: 1000, remaining: 0 },
          { scope: "team", per: "month", unit: "cost", limit: 10, used: 2, remaining: 8 },
        ],
      },
    });
    expect(JSON.stringify(answer)).not.toMatch(/colleague|keyHash/);
    expect(upstream.calls).toEqual([]);
    const listed = await fetch("/admin/api/keys?search=ci", { headers: { authorization: `Bearer ${ADMIN_KEY}` } });
    expect((await listed.json()).keys[0].usage).toEqual(answer);
  });

  it("needs a client key that has not expired, and no room under its rate", async () => {
    const clients = [client("ci", { requestsPerMinute: 1 }), client("gone", { expiresAt: "2020-01-01" })];
    const { fetch, connect } = await startGateway({ clients });
    await (await connect()).turn({ input: "hi" });
    const statusWith = async (key) =>
      (await fetch("/v1/usage", { headers: { authorization: `Bearer ${key}` } })).status;
    expect(await Promise.all(["key-of-ci", "key-of-gone", ADMIN_KEY].map(statusWith))).toEqual([200, 401, 401]);
  });
});

describe("list prices", () => {
  it("cost a turn with no typing, and each report says so", async () => {
    const { connect, fetch, stop, dir } = await spawnGateway({
      config: { accounts: accountsOn(await startMock(mock), ["a"]) },
    });
    await (await connect()).turn(GPT_5);
    expect(await (await fetch("/v1/usage")).json()).toMatchObject({
      usage: { day: { cost: expect.closeTo(GPT_5_COST, 9) } },
      prices: { own: false, list: { currency: "USD" } },
    });
    await stop();
    expect((await runTurnpike(["usage"], { dir })).stdout).toMatch(
      /0\.004\d\n\n.*list prices of \d{4}-\d\d-\d\d in US dollars/,
    );
  });

  it("do not count toward a budget in prices that are added later", async () => {
    const { connect, reload } = await startGateway({ mock, clients: [client("ci")] });
    const caller = await connect();
    await caller.turn(GPT_5);
    reload({ prices, clients: [client("ci", inMoney)] });
    expect((await caller.turn(GPT_5)).error.code).toBe("model_not_priced");
    expect((await caller.turn({ input: "hi" })).status).toBe(200);
  });

  it("serve a budget in money only when the config asks", async () => {
    await expect(startGateway({ clients: [client("ci", inMoney)] })).rejects.toThrow("listPrices: true");
    const { connect, summary } = await startGateway({
      mock,
      prices,
      listPrices: true,
      clients: [client("ci", inMoney)],
    });
    const caller = await connect();
    expect([(await caller.turn(GPT_5)).status, (await caller.turn(GPT_5)).status]).toEqual([200, 429]);
    expect(await summary()).toMatchObject({ cost: expect.closeTo(GPT_5_COST, 9), listPriced: true });
  });
});

it("prices the model that was sent, and under a budget in money refuses an alias of one without a price", async () => {
  const models = [
    { match: "gpt-5", use: "mock-model" },
    { match: "mock-alias", use: "unpriced" },
  ];
  const clients = [client("ci", { budgets: [{ per: "day", cost: 100 }] })];
  const { connect, summary } = await startGateway({ mock, prices, listPrices: true, models, clients });
  const caller = await connect();
  await caller.turn(GPT_5);
  expect(await summary()).toMatchObject({ model: "mock-model", cost: 1 });
  expect((await caller.turn({ input: "hi", model: "mock-alias" })).error.code).toBe("model_not_priced");
});

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  const search = (id, type) => ({ id, type: "web_search_call", status: "completed", action: { type } });
  const items = [search("ws_1", "search"), search("ws_2", "open_page"), search("ws_3", "search")];
  const extras = { serviceTiers: { priority: { input: 2000, output: 2000 } }, tools: { web_search: 10 } };

  it.each([
    [extras, { cost: 2.02 }, 0],
    [{}, { cost: 1, unpriced: ["service_tier", "web_search"] }, 1],
  ])("prices a service tier and hosted searches by %j, or marks the turn", async (more, charge, unpricedTurns) => {
    const { connect, summary, fetch } = await startGateway({
      pair,
      mock: { respond: () => ({ text: "Found.", items, usage }) },
      prices: { "mock-model": { input: 1000, output: 1000, ...more } },
    });
    await (await connect()).turn({ input: "hi", service_tier: "priority" });
    expect(await summary()).toMatchObject(charge);
    expect(await (await fetch("/metrics")).text()).toContain(`turnpike_unpriced_turns_total ${unpricedTurns}`);
  });
});
