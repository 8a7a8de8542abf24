import { connectClient, createGate, errors, faults, waitFor } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished } from "vitest";
import { ADMIN_KEY, accountsOn, CLIENT_KEY, runTurnpike, spawnGateway, startMock } from "../test/support/index.js";
import { startRedis } from "./support/redis-server.js";

const HI = { input: "hi", store: false };
const TOKENS_A_TURN = 1000;
const BUDGETED = { id: "budgeted", key: "tp-key-of-budgeted-client", tokensPerDay: 2 * TOKENS_A_TURN };

/** Two gateway processes, each with its own state folder, on one Redis. */
async function startReplicas({ accounts = ["a", "b"], mock: given } = {}) {
  const redis = await startRedis();
  onTestFinished(() => redis.close());
  const mock = given ?? (await startMock());
  for (const id of ["a", "b"])
    mock.account(id, {
      respond: () => ({ text: `Hello from ${id}.`, usage: { input: 600, output: 400 }, paceMs: 10 }),
    });
  const clients = [{ id: "test", key: CLIENT_KEY }, BUDGETED];
  const config = { accounts: accountsOn(mock, accounts), clients, redis: redis.url };
  const replicas = await Promise.all([spawnGateway({ config }), spawnGateway({ config })]);
  // A gateway waits a second at most for Redis before it listens.
  await waitFor(() => redis.command("pubsub", "numsub", "turnpike:news:0").endsWith("\n2"));
  return { redis, mock, replicas, one: replicas[0], two: replicas[1] };
}

const ask = async (gateway, body = HI, options = {}) => (await gateway.connect({ via: "sse", ...options })).turn(body);
const admin = async (gateway, path, method = "GET") =>
  (await gateway.fetch(`/admin/api/${path}`, { method, headers: { authorization: `Bearer ${ADMIN_KEY}` } })).json();
const stateOfA = async (gateway) => (await admin(gateway, "accounts")).accounts[0].state;
const turnsSeenBy = async (gateway) =>
  (await admin(gateway, "usage?by=client")).totals.reduce((sum, { turns }) => sum + turns, 0);

/** Eight clients that send turns until they are stopped, each to the replica that `pick` gives. */
function startLoad(pick) {
  const results = [];
  const inUse = [];
  let isRunning = true;
  const loops = Array.from({ length: 8 }, async (_, number) => {
    for (let turn = 0; isRunning && turn < 2000; turn++) {
      inUse[number] = pick(number);
      const client = await connectClient({
        url: inUse[number].url,
        key: CLIENT_KEY,
        via: number % 4 < 2 ? "websocket" : "sse",
      });
      results.push(await client.turn({ input: `client ${number}`, store: turn % 2 === 0 }));
      client.close();
    }
  });
  return {
    more: (count, target = results.length + count) => waitFor(() => results.length >= target, 60_000),
    hasLeft: (gateway) => !inUse.includes(gateway),
    stop: async () => {
      isRunning = false;
      await Promise.all(loops);
      return results;
    },
  };
}

describe("two replicas on one Redis", () => {
  it("hold one budget, and either reports the usage of both", async () => {
    const { one, two } = await startReplicas();
    for (const gateway of [one, two]) expect((await ask(gateway, HI, BUDGETED)).status).toBe(200);
    for (const gateway of [one, two]) await waitFor(async () => (await turnsSeenBy(gateway)) === 2);
    for (const gateway of [one, two]) expect((await ask(gateway, HI, BUDGETED)).status).toBe(429);
  });

  it("skip an account that is spent or paused on the other", async () => {
    const { one, two, mock } = await startReplicas();
    mock.account("a").always(faults.error(errors.spent()));
    await ask(one);
    await waitFor(async () => (await stateOfA(two)) === "spent");
    expect((await ask(two, { input: "another session" })).text).toBe("Hello from b.");
    expect(mock.account("a").requests).toHaveLength(1);
    await admin(two, "accounts/a/pause", "POST");
    await waitFor(async () => (await stateOfA(one)) === "paused");
  });

  it("share one refresh", async () => {
    const mock = await startMock();
    const { replicas } = await startReplicas({ mock, accounts: [{ id: "a", kind: "codex" }] });
    mock.account("a").expireAccessTokens();
    mock.account("a").always(faults.onCall("token", faults.hold(300)));
    const results = await Promise.all(Array.from({ length: 20 }, (_, number) => ask(replicas[number % 2])));
    expect(results.map(({ status }) => status)).toEqual(Array(20).fill(200));
    expect(mock.calls.filter(({ kind }) => kind === "token")).toHaveLength(1);
  });

  it("know each other's stored responses and generated keys", async () => {
    const { one, two } = await startReplicas();
    const { responseId } = await ask(one, { input: "hi" });
    expect((await ask(two, { input: "more", previous_response_id: responseId })).status).toBe(200);
    const { key } = JSON.parse((await runTurnpike(["keys", "create", "new", "--json"], { dir: one.dir })).stdout);
    await waitFor(async () => (await ask(two, HI, { key })).status === 200);
  });

  it("count a background response once when both fetch it at the same moment", async () => {
    const { redis, replicas, one, mock } = await startReplicas({ accounts: ["a"] });
    const { responseId } = await ask(one, { input: "hi", background: true }, { via: "json" });
    await waitFor(() => mock.requests[0].outcome === "completed");
    const gate = createGate();
    mock.account("a").always(faults.onCall("fetch", faults.hold(gate)));
    const fetches = replicas.map((gateway) => gateway.fetch(`/v1/responses/${responseId}`));
    await waitFor(() => mock.calls.length === 2);
    // So that both have read the owner before either can write it.
    redis.command("client", "pause", "300", "write");
    gate.release();
    await Promise.all(fetches);
    await waitFor(async () => (await turnsSeenBy(one)) === 3);
    expect((await admin(one, "usage?by=client")).totals).toMatchObject([{ totalTokens: TOKENS_A_TURN }]);
  });

  it("keep a client from an id that the upstream has given to another client through the other", async () => {
    const { one, two, mock } = await startReplicas({ accounts: ["a"] });
    const sameId = [{ type: "response.completed", response: { id: "resp_same", output: [] } }];
    mock.account("a").times(2, faults.events(sameId, "output"));
    await ask(one, { input: "mine" });
    await ask(two, { input: "theirs" }, BUDGETED);
    // The mock has nothing under this id, so a call that reaches it shows only in its list.
    await waitFor(async () => {
      const before = mock.calls.length;
      return (await one.fetch("/v1/responses/resp_same")).status === 404 && mock.calls.length === before;
    });
    await ask(one, { input: "more", previous_response_id: "resp_same" });
    expect(mock.requests.map(({ body }) => body.previous_response_id)).toEqual([undefined, undefined, undefined]);
  });

  it("fail no turn while Redis is stopped and started under load, and catch up", async () => {
    const { redis, replicas } = await startReplicas();
    const load = startLoad((number) => replicas[number % 2]);
    await load.more(40);
    await redis.stop();
    await load.more(80);
    for (const gateway of replicas) expect((await gateway.fetch("/readyz")).status).toBe(200);
    await redis.start();
    await load.more(80);
    const results = await load.stop();
    expect(results.filter(({ error }) => error)).toEqual([]);
    for (const gateway of replicas) await waitFor(async () => (await turnsSeenBy(gateway)) === results.length, 30_000);
  });

  it("fail no running turn in a rolling restart under load", async () => {
    const { mock, replicas } = await startReplicas();
    let inService = [...replicas];
    const load = startLoad((number) => inService[number % inService.length]);
    const drained = [];
    for (const [index, old] of [...replicas].entries()) {
      await load.more(40);
      const gate = createGate();
      mock.account("a").times(2, faults.hold(gate, "firstDelta"), ({ body }) => body.input === "long");
      const running = await Promise.all(
        ["websocket", "sse"].map(async (via) => (await old.connect({ via })).start({ input: "long" })),
      );
      await Promise.all(running.map((turn) => turn.next("response.output_text.delta")));
      // As a load balancer does: out of service, a wait for connections on their way, then the signal.
      inService = [replicas[1 - index]];
      await waitFor(() => load.hasLeft(old));
      const exited = old.stop();
      await waitFor(async () => (await old.fetch("/readyz")).status === 503);
      gate.release();
      expect(await exited).toBe(0);
      drained.push(...(await Promise.all(running.map(({ result }) => result))));
      replicas[index] = await spawnGateway({ dir: old.dir });
      inService = [...replicas];
    }
    await load.more(40);
    const results = [...drained, ...(await load.stop())];
    expect(results.filter(({ error }) => error)).toEqual([]);
    await waitFor(async () => (await turnsSeenBy(replicas[0])) === results.length, 30_000);
  });
});
