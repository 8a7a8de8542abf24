import { forkTurn } from "@turnpike/core";
import { createGate, errors, faults, PAIRS, waitFor } from "@turnpike/testkit";
import { concat, ignoreElements } from "rxjs";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { startGateway } from "../support/index.js";
import { PAIR_TITLE } from "../support/pairs.js";

const HI = { input: "hi", store: false };
const prices = { "mock-model": { input: 1000, output: 1000 } };
const client = (id, limits = {}) => ({ id, key: `key-of-${id}`, ...limits });

/** Each turn uses 1,000 tokens, which cost 1. */
async function start(limits, options = {}) {
  const gateway = await startGateway({
    pair: { client: "sse", upstream: "sse" },
    mock: { respond: () => ({ text: "Done.", usage: { input: 600, output: 400 } }) },
    clients: [client("ci", limits), client("other", { team: limits.team })],
    prices,
    ...options,
  });
  const ask = async (body = HI, id = "ci") => (await gateway.connect({ key: client(id).key })).turn(body);
  const askAll = (count, body, id) => Promise.all(Array.from({ length: count }, () => ask(body, id)));
  const limitsNow = async () => (await (await gateway.fetch("/v1/usage")).json()).limits;
  /** Starts a turn that runs until `finish`. */
  const holdOne = async () => {
    const gate = createGate();
    gateway.a.once(faults.hold(gate, "preamble"));
    const before = gateway.a.requests.length;
    const turn = (await gateway.connect()).start(HI);
    await waitFor(() => gateway.a.requests.length > before);
    return { abort: () => turn.abort(), finish: () => gate.release() };
  };
  return { ...gateway, ask, askAll, limitsNow, holdOne };
}

const served = (results) => results.filter(({ status }) => status === 200).length;
const codesOf = (results) => [...new Set(results.map(({ error }) => error?.code))].filter(Boolean);

describe("a budget under parallel turns", () => {
  describe.each(PAIRS)(PAIR_TITLE, (pair) => {
    it("serves one of many turns that each use all of it", async () => {
      const results = await (await start({ tokensPerDay: 1000 }, { pair })).askAll(20);
      expect([served(results), codesOf(results)]).toEqual([1, ["usage_limit_reached"]]);
    });
  });

  it.each([
    ["tokens", { tokensPerDay: 10_000 }, {}, HI],
    ["money", { budgets: [{ per: "month", cost: 10 }] }, {}, HI],
    [
      "money, through an alias",
      { budgets: [{ per: "day", cost: 10 }] },
      { models: [{ match: "fast", use: "mock-model" }] },
      { ...HI, model: "fast" },
    ],
    [
      "money, with a policy that renames the model",
      { budgets: [{ per: "day", cost: 10 }] },
      { policies: [(next) => (turn) => next({ ...turn, request: turn.request.with({ model: "mock-model" }) })] },
      { ...HI, model: "fast" },
    ],
  ])("in %s is used up to its end, and not beyond", async (_, limits, options, body) => {
    const results = await (await start(limits, options)).askAll(40, body);
    expect([served(results), codesOf(results)]).toEqual([10, ["usage_limit_reached"]]);
  });

  it("of a team is shared by its clients in turn", async () => {
    const teams = [{ id: "web", budgets: [{ per: "day", tokens: 4000 }] }];
    const seen = [];
    const observers = [{ started: (turn) => seen.push(turn), ended() {} }];
    const { askAll, holdOne } = await start({ team: "web" }, { teams, observers });
    const { finish } = await holdOne();
    const many = askAll(20);
    await waitFor(() => seen.length === 21);
    const one = askAll(1, HI, "other");
    await waitFor(() => seen.length === 22);
    finish();
    expect([served(await many), served(await one)]).toEqual([2, 1]);
  });

  it("that is far off holds no turn back, and reservations are not counted as use", async () => {
    const { a, askAll, limitsNow } = await start({ tokensPerDay: "1M" });
    const gate = createGate();
    a.always(faults.hold(gate, "preamble"));
    const results = askAll(50);
    await waitFor(() => a.requests.length === 50);
    expect((await limitsNow()).budgets).toMatchObject([{ used: 0, reserved: expect.toSatisfy((sum) => sum > 50_000) }]);
    gate.release();
    expect(served(await results)).toBe(50);
    expect((await limitsNow()).budgets).toMatchObject([{ used: 50_000, reserved: 0 }]);
  });

  it("learns how large a client's turns are, whatever their requests show", async () => {
    const mock = { respond: () => ({ text: "Done.", usage: { input: 90_000, output: 10_000 } }) };
    const { ask, askAll } = await start({ tokensPerDay: 400_000 }, { mock });
    await ask();
    expect(served(await askAll(20))).toBe(3);
  });

  it("counts background responses that no one reads", async () => {
    const { fetch } = await start({ tokensPerDay: 1000 });
    const body = JSON.stringify({
      model: "mock-model",
      input: "word ".repeat(400),
      background: true,
      max_output_tokens: 16,
    });
    const statuses = [];
    while (statuses.length < 3) statuses.push((await fetch("/v1/responses", { method: "POST", body })).status);
    expect(statuses).toEqual([200, 200, 429]);
  });
});

describe.each([
  ["a reservation", { tokensPerDay: 3000 }, "gateway's budget of client ci"],
  ["maxConcurrent", { maxConcurrent: 1 }, "may run 1 turn at once"],
])("a turn that only %s blocks", (_, limits, cause) => {
  it("gets a 429 that clients retry, also after a reload, while other clients and calls go on", async () => {
    const { ask, holdOne, reload, fetch } = await start(limits, { timeouts: { queue: "50ms" } });
    await holdOne();
    reload({});
    const { status, error, headers } = await ask();
    expect([status, error.code, headers["retry-after"]]).toEqual([429, "rate_limit_exceeded", "1"]);
    expect([error.message, headers["x-should-retry"]]).toEqual([expect.stringContaining(cause), undefined]);
    expect([(await ask(HI, "other")).status, (await fetch("/v1/models")).status]).toEqual([200, 200]);
  });

  it.each(["finish", "abort"])("runs once the other has ended by %s", async (ending) => {
    const seen = [];
    const { a, ask, holdOne } = await start(limits, {
      observers: [{ started: (turn) => seen.push(turn), ended() {} }],
    });
    const first = await holdOne();
    const second = ask();
    await waitFor(() => seen[1]?.record.waitingSince);
    expect(a.requests).toHaveLength(1);
    first[ending]();
    expect((await second).status).toBe(200);
  });

  it("runs after the other has failed", async () => {
    const { a, askAll } = await start(limits);
    a.once(faults.error({ ...errors.serverError(), status: 400 }));
    expect(served(await askAll(2))).toBeGreaterThanOrEqual(1);
  });

  it("is refused when its key is removed meanwhile", async () => {
    const seen = [];
    const { ask, holdOne, reload } = await start(limits, {
      observers: [{ started: (turn) => seen.push(turn), ended() {} }],
    });
    await holdOne();
    const second = ask();
    await waitFor(() => seen.length === 2);
    reload({ clients: [client("other")] });
    expect((await second).status).toBe(401);
  });

  it("is not a fork, which its parent may be waiting for", async () => {
    const judgeFirst = (next) => (turn) => concat(next(forkTurn(turn)).pipe(ignoreElements()), next(turn));
    const { ask, summaries } = await start(limits, { policies: [judgeFirst] });
    expect((await ask()).status).toBe(200);
    expect(summaries.map(({ tokens }) => tokens.total)).toEqual([1000, 1000]);
  });
});

describe("a budget that is used up", () => {
  it("says whose it is, also in the header that Codex shows", async () => {
    const { error, headers } = await (await start({ tokensPerDay: 0 })).ask();
    for (const text of [error.message, headers["x-codex-promo-message"]]) {
      expect(text).toContain("the gateway's budget of client ci for this day");
    }
  });

  it.each([1, 40, -1])("stays so after the wall clock has stepped %i days and back", async (days) => {
    const now = new Date().setUTCHours(12);
    vi.useFakeTimers({ now, toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const { ask } = await start({ tokensPerDay: 1000 });
    await ask();
    vi.setSystemTime(now + days * 86_400_000);
    await ask();
    await ask();
    vi.setSystemTime(now);
    expect((await ask()).error?.code).toBe("usage_limit_reached");
  });
});
