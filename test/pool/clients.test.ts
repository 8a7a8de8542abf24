import { faults, PAIRS } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { accountsOn, spawnGateway, startGateway, startMock } from "../support/index.js";
import { PAIR_TITLE } from "../support/pairs.js";

const HI = { input: "hi" };
const USAGE = { usage: { input: 600, output: 400, cached: 100, reasoning: 50 } };
const mock = { respond: () => ({ text: "Done.", ...USAGE }) };
const client = (id, limits = {}) => ({ id, key: `tp-key-of-client-${id}`, ...limits });
const statusesOf = async (caller, count, body = HI) => {
  const statuses = [];
  while (statuses.length < count) statuses.push((await caller.turn(body)).status);
  return statuses;
};

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  it("holds a key to its models", async () => {
    const { connect, a } = await startGateway({ pair, clients: [client("ci", { models: ["small"] })] });
    const caller = await connect();
    expect(await caller.turn({ ...HI, model: "large" })).toMatchObject({
      status: 403,
      error: { message: expect.stringContaining("small") },
    });
    expect((await caller.turn({ ...HI, model: "small" })).status).toBe(200);
    expect(a.requests).toHaveLength(1);
  });

  it("holds a key to its rate on every turn, and records the refusal", async () => {
    const { connect, summary } = await startGateway({ pair, clients: [client("ci", { requestsPerMinute: 2 })] });
    const caller = await connect();
    expect(await statusesOf(caller, 3)).toEqual([200, 200, 429]);
    expect(Number((await caller.turn(HI)).headers["retry-after"])).toBeGreaterThan(0);
    expect(await summary(2)).toMatchObject({ outcome: "failed", failure: { code: "rate_limit_exceeded" } });
  });

  it("shares a team's budget in money, at the operator's prices", async () => {
    const { connect, summary } = await startGateway({
      pair,
      mock,
      clients: [client("one", { team: "web" }), client("two", { team: "web" }), client("other")],
      teams: [{ id: "web", budgets: [{ per: "month", cost: 0.008 }] }],
      prices: { "mock-model": { input: 2, cachedInput: 1, output: 10 } },
    });
    const [one, two, other] = await Promise.all(["one", "two", "other"].map((id) => connect({ key: client(id).key })));
    expect((await one.turn({ ...HI, model: "unpriced" })).error.code).toBe("model_not_priced");
    expect([...(await statusesOf(one, 1)), ...(await statusesOf(two, 2)), ...(await statusesOf(other, 1))]).toEqual([
      200, 200, 429, 200,
    ]);
    expect(await summary(1)).toMatchObject({
      cost: expect.closeTo(0.0051, 9),
      team: "web",
      tokens: { ...USAGE.usage, total: 1000 },
    });
    await other.turn({ ...HI, model: "unpriced" });
    expect(await summary(5)).toMatchObject({ outcome: "completed", cost: undefined });
  });

  it("answers 401 once a reload has removed the key", async () => {
    const { connect, reload } = await startGateway({ pair, clients: [client("one"), client("two")] });
    const caller = await connect();
    await caller.turn(HI);
    await reload({ clients: [client("two")] });
    expect((await caller.turn(HI)).status).toBe(401);
  });

  it("checks a login's expiry on every turn", async () => {
    const login = { id: "person", expiresAt: Date.now() + 60_000 };
    const { connect } = await startGateway({ pair, authenticate: async () => login });
    const caller = await connect();
    expect((await caller.turn(HI)).status).toBe(200);
    login.expiresAt = Date.now();
    expect((await caller.turn(HI)).status).toBe(401);
  });
});

it("keeps a day's budget that one socket used up across a restart, and serves other keys", async () => {
  const config = {
    accounts: accountsOn(await startMock(mock), ["a"]),
    clients: [client("ci", { tokensPerDay: 1500 }), client("other")],
  };
  const before = await spawnGateway({ config });
  expect(await statusesOf(await before.connect({ key: client("ci").key }), 3)).toEqual([200, 200, 429]);
  expect(await before.stop()).toBe(0);

  const after = await spawnGateway({ dir: before.dir });
  expect(await (await after.connect({ key: client("ci").key })).turn(HI)).toMatchObject({
    status: 429,
    error: { code: "usage_limit_reached" },
  });
  expect(await statusesOf(await after.connect({ key: client("other").key }), 1)).toEqual([200]);
});

it("counts a turn that the client left against its budget", async () => {
  const { a, connect, summary } = await startGateway({ clients: [client("ci", { tokensPerDay: 100 })] });
  a.once(faults.stall("firstDelta"));
  const turn = (await connect()).start({ input: "word ".repeat(200) });
  await turn.next("response.output_text.delta");
  turn.abort();
  await summary();
  expect(await statusesOf(await connect(), 1)).toEqual([429]);
});
