import { createGate, faults, waitFor } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished } from "vitest";
import { accountsOn, scratchDir, spawnGateway, startGateway, startMock } from "../test/support/index.js";

const HI = { model: "mock-model", input: "hi", store: false };
/** Each turn blocks the event loop for 25 ms, so the gateway serves at most 40 a second on any machine. */
const THROTTLE = `const cell = new Int32Array(new SharedArrayBuffer(4));
export default { setup: () => ({ policy: (next) => (turn) => {
  Atomics.wait(cell, 0, 0, turn.request.get("input") === "stall" ? 3000 : 25);
  return next(turn);
} }) };`;
const FLOOD_EVERY_MS = 8;

const clients = ["heavy", "light"].map((id) => ({ id, key: `key-of-${id}` }));

async function start(settings = {}) {
  const mock = await startMock();
  const config = { accounts: accountsOn(mock, ["a"]), clients, plugins: [{ module: "./throttle.mjs" }], ...settings };
  const gateway = await spawnGateway({ config, dir: scratchDir({ "throttle.mjs": THROTTLE }) });
  return withLoad(gateway, mock);
}

/** The same throttle in a gateway that this process hosts. */
async function startHosted(settings = {}) {
  const cell = new Int32Array(new SharedArrayBuffer(4));
  const throttle = (next) => (turn) => {
    Atomics.wait(cell, 0, 0, 25);
    return next(turn);
  };
  const gateway = await startGateway({ clients, policies: [throttle], ...settings });
  return withLoad(gateway, gateway.mock);
}

function withLoad(gateway, mock) {
  const ask = async (id, body = HI) => {
    const headers = { authorization: `Bearer key-of-${id}` };
    const reply = await gateway.fetch("/v1/responses", { method: "POST", body: JSON.stringify(body), headers });
    return {
      status: reply.status,
      headers: Object.fromEntries(reply.headers),
      ...(await reply.json()),
      code: reply.status,
    };
  };
  /** Sends turns at three times the capacity, whatever becomes of them, until `stop`. */
  const flood = () => {
    const answers = [];
    const sent = [];
    const startedAt = performance.now();
    const timer = setInterval(() => {
      while (sent.length < (performance.now() - startedAt) / FLOOD_EVERY_MS) {
        sent.push(
          ask("heavy").then(
            (answer) => answers.push(answer),
            () => {},
          ),
        );
      }
    }, FLOOD_EVERY_MS);
    onTestFinished(() => clearInterval(timer));
    const stop = () => {
      clearInterval(timer);
      return Promise.all(sent);
    };
    return { answers, stop };
  };
  const metric = async (name) =>
    Number(new RegExp(`^${name}\\S* (.*)$`, "m").exec(await (await gateway.fetch("/metrics")).text())[1]);
  return { ...gateway, a: mock.account("a"), ask, flood, metric };
}

const codesOf = (answers) => [...new Set(answers.map(({ code }) => code))].sort();
const SLOW = { timeout: 60_000 };

describe("turnpike serve", () => {
  it("refuses the heaviest client's excess under overload, serves everything else, and recovers", async () => {
    const { a, ask, flood, metric, connect, fetch, logs } = await start();
    const gate = createGate();
    a.once(faults.hold(gate, "preamble"));
    const running = (await connect({ key: "key-of-heavy" })).turn({ input: "hi" });
    await waitFor(() => a.requests.length === 1);

    const { answers, stop } = flood();
    await expect.poll(() => codesOf(answers), SLOW).toEqual([200, 503]);
    const refused = answers.find(({ code }) => code === 503);
    expect(refused).toMatchObject({ headers: { "retry-after": "1" }, error: { code: "gateway_overloaded" } });
    gate.release();
    expect((await running).status).toBe(200);
    for (const via of ["sse", "websocket"]) {
      const light = await connect({ key: "key-of-light", via });
      for (let count = 0; count < 3; count++) expect((await light.turn({ input: "hi" })).status).toBe(200);
    }
    expect((await fetch("/v1/models", { headers: { authorization: "Bearer key-of-heavy" } })).status).toBe(200);
    expect([(await fetch("/healthz")).status, await metric("turnpike_overloaded")]).toEqual([200, 1]);
    expect(await metric("turnpike_queued_turns")).toBeLessThanOrEqual(30);

    await stop();
    expect(await metric("turnpike_refusals_total")).toBe(answers.filter(({ code }) => code === 503).length);
    await expect.poll(() => metric("turnpike_overloaded"), SLOW).toBe(0);
    expect(JSON.stringify(logs())).toContain(refused.headers["x-request-id"]);
    expect(codesOf(await Promise.all(Array.from({ length: 30 }, () => ask("heavy"))))).toEqual([200]);
  });

  it("refuses nothing of a closed loop that saturates it, nor after one stall", async () => {
    const { ask } = await start();
    const loop = async (_, number) => {
      const answers = [];
      for (let count = 0; count < 4; count++) {
        answers.push(await ask("heavy", number === 0 && count === 2 ? { ...HI, input: "stall" } : HI));
      }
      return answers;
    };
    expect(codesOf((await Promise.all(Array.from({ length: 64 }, loop))).flat())).toEqual([200]);
  });

  it("refuses nothing with shedOverload: false", async () => {
    const { answers, stop } = (await start({ shedOverload: false })).flood();
    await expect.poll(() => answers.length, SLOW).toBeGreaterThan(160);
    void stop();
    expect(codesOf(answers)).toEqual([200]);
  });
});

describe("a host of the library", () => {
  it("sheds once it opts in, but never queues a steered successor, even the heaviest client's", async () => {
    const { a, connect, flood, summaries } = await startHosted({ shedOverload: true });
    a.once(faults.answer({ deltas: { count: 5000, bytes: 1 }, paceMs: 100 }));
    const client = await connect({ key: "key-of-heavy" });
    const turn = client.start({ input: "go", store: false });
    const { id } = (await turn.next("response.created")).response;

    const { answers, stop } = flood();
    await expect.poll(() => codesOf(answers), SLOW).toEqual([200, 503]);
    client.send({ type: "response.steer", previous_response_id: id, input: "turn left" });
    await turn.result;
    expect((await client.listen().result).text).toBe("Hello from a.");
    await stop();
    expect(summaries.find(({ attempts }) => attempts[0]?.socket === "adopted").waitedMs).toBe(0);
    expect(summaries.some(({ waitedMs }) => waitedMs > 0)).toBe(true);
  });

  it("neither queues nor refuses by default", async () => {
    const { flood, summaries } = await startHosted();
    const { answers, stop } = flood();
    await expect.poll(() => answers.length, SLOW).toBeGreaterThan(160);
    void stop();
    expect([codesOf(answers), summaries.filter(({ waitedMs }) => waitedMs > 0)]).toEqual([[200], []]);
  });
});
