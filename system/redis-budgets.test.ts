import { createGate, faults, waitFor } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished } from "vitest";
import { accountsOn, CLIENT_KEY, spawnGateway, startMock } from "../test/support/index.js";
import { startRedis } from "./support/redis-server.js";

/** Two gateway processes on one Redis. Each turn uses 1,000 tokens, which cost 1. */
async function startReplicas(limits) {
  const redis = await startRedis();
  onTestFinished(() => redis.close());
  const mock = await startMock({ respond: () => ({ text: "Done.", usage: { input: 600, output: 400 }, paceMs: 20 }) });
  const config = {
    accounts: accountsOn(mock, ["a"]),
    clients: [{ id: "ci", key: CLIENT_KEY, ...limits }],
    prices: { "mock-model": { input: 1000, output: 1000 } },
    redis: redis.url,
  };
  const replicas = await Promise.all([spawnGateway({ config }), spawnGateway({ config })]);
  await waitFor(() => redis.command("pubsub", "numsub", "turnpike:news:0").endsWith("\n2"));
  return { a: mock.account("a"), replicas };
}

const ask = async (gateway) => (await gateway.connect({ via: "sse" })).turn({ input: "hi", store: false });
const budgetOn = async (gateway) => (await (await gateway.fetch("/v1/usage")).json()).limits.budgets[0];

describe("a budget on two replicas", () => {
  it.each([
    [{ tokensPerDay: 1000 }, 1],
    [{ tokensPerDay: 30_000 }, 30],
    [{ budgets: [{ per: "month", cost: 30 }] }, 30],
  ])("of %j is overshot by about one turn for each, in a burst of 100", async (limits, turns) => {
    const { replicas } = await startReplicas(limits);
    const results = await Promise.all(Array.from({ length: 100 }, (_, number) => ask(replicas[number % 2])));
    const refused = results.filter(({ status }) => status !== 200);
    expect(100 - refused.length).toBeGreaterThanOrEqual(turns);
    expect(100 - refused.length).toBeLessThanOrEqual(turns + 2);
    expect(new Set(refused.map(({ error }) => error.code))).toEqual(new Set(["usage_limit_reached"]));
    for (const replica of replicas)
      await expect.poll(() => budgetOn(replica)).toMatchObject({ remaining: 0, reserved: 0 });
  });

  it("counts a background response that one made until either reads it, and gives the estimate back once", async () => {
    const { replicas } = await startReplicas({ tokensPerDay: 100_000 });
    const body = JSON.stringify({ model: "mock-model", input: "hi", background: true });
    const { id } = await (await replicas[0].fetch("/v1/responses", { method: "POST", body })).json();
    await waitFor(async () => (await budgetOn(replicas[1])).used > 4096);
    const readOn = (replica) =>
      waitFor(async () => (await (await replica.fetch(`/v1/responses/${id}`)).json()).status === "completed");
    await Promise.all(replicas.map(readOn));
    for (const replica of replicas) await expect.poll(async () => (await budgetOn(replica)).used).toBe(1000);
  });

  it("counts the other's running turn until that replica dies, and charges nothing for its reservation", async () => {
    const { a, replicas } = await startReplicas({ tokensPerDay: 3000 });
    const [one, two] = replicas;
    a.once(faults.hold(createGate(), "preamble"));
    ask(one).catch(() => {});
    await waitFor(async () => (await budgetOn(two)).reserved > 0);
    const waiting = ask(two);
    await waitFor(async () => (await (await two.fetch("/metrics")).text()).includes("turnpike_running_turns 1"));
    expect(a.requests).toHaveLength(1);
    await one.stop("SIGKILL");
    expect((await waiting).status).toBe(200);
    expect(await budgetOn(two)).toMatchObject({ used: 1000, reserved: 0 });
  });
});
