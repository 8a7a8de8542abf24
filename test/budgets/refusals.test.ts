import { createGate, faults, waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";

const HI = JSON.stringify({ model: "mock-model", input: "hi" });

async function start(options = {}) {
  const refusals = [];
  const observers = [{ ended() {}, refused: (refusal) => void refusals.push(refusal) }];
  const gateway = await startGateway({ observers, ...options });
  const post = async (body = HI, headers = {}) => {
    const reply = await gateway.fetch("/v1/responses", { method: "POST", body, headers });
    await reply.text();
    return { status: reply.status, id: reply.headers.get("x-request-id") };
  };
  const counted = async () => {
    const lines = (await (await gateway.fetch("/metrics")).text()).matchAll(
      /^turnpike_refusals_total\{status="(\d+)",code="(.*)"\} ([1-9]\d*)$/gm,
    );
    return Object.fromEntries([...lines].map(([, status, code, count]) => [`${status} ${code}`, Number(count)]));
  };
  const linesWith = (id) => gateway.logs.filter((line) => JSON.stringify(line).includes(id));
  return { ...gateway, refusals, post, counted, linesWith };
}

describe("a refusal", () => {
  it("before the pipeline is counted, logged and told to observers, under the id that its caller got", async () => {
    const { post, counted, linesWith, refusals, logs } = await start({ limits: { maxInFlight: "64KiB" } });
    const replies = [
      await post(HI, { authorization: "Bearer not-a-key" }),
      await post('{"input": "a secret'),
      await post(JSON.stringify({ input: "x".repeat(60_000) })),
    ];
    expect(refusals).toMatchObject([
      { id: replies[0].id, via: "http", clientId: undefined, failure: { status: 401 } },
      { id: replies[1].id, clientId: "test", failure: { status: 400 } },
      { id: replies[2].id, clientId: "test", failure: { status: 503, code: "gateway_busy" } },
    ]);
    for (const { id } of replies) expect(linesWith(id)).toMatchObject([{ msg: "refusal" }]);
    expect(await counted()).toEqual({ "401 invalid_api_key": 1, "400 invalid_json": 1, "503 gateway_busy": 1 });
    expect(JSON.stringify(logs)).not.toMatch(/secret|not-a-key/);
  });

  it("of an upgrade, a frame or a message that is too large is found too", async () => {
    const { connect, counted, refusals } = await start({ limits: { maxMessage: "1KiB" } });
    expect((await connect({ key: "not-a-key" })).socket.status).toBe(401);
    const caller = await connect();
    await caller.turn({ input: "hi", background: true });
    await caller.turn({ input: "x".repeat(2000) }).catch(() => {});
    expect(refusals.map(({ via, clientId }) => `${via} ${clientId}`)).toEqual([
      "websocket undefined",
      "websocket test",
      "websocket test",
    ]);
    expect(await counted()).toEqual({
      "401 invalid_api_key": 1,
      "400 unsupported_parameter": 1,
      "413 request_too_large": 1,
    });
  });

  it("during a drain is counted, and the turn that is still running is not", async () => {
    const { a, post, counted, gateway, linesWith } = await start();
    const gate = createGate();
    a.once(faults.hold(gate, "preamble"));
    const running = post();
    await waitFor(() => a.requests.length === 1);
    const closing = gateway.close();
    const { id } = await post();
    expect([await counted(), linesWith(id).length]).toEqual([{ "503 gateway_draining": 1 }, 1]);
    gate.release();
    await Promise.all([running, closing]);
  });

  it("in the pipeline is counted once", async () => {
    const { post, counted, linesWith, refusals } = await start({ clients: [{ id: "ci", key: "k", tokensPerDay: 0 }] });
    const { id } = await post();
    expect([await counted(), linesWith(id).length, refusals]).toEqual([{ "429 usage_limit_reached": 1 }, 1, []]);
  });

  it.each([
    ["401 invalid_api_key", { authorization: "Bearer not-a-key" }],
    ["429 usage_limit_reached", {}],
  ])("in a flood of %s shares a log line with others, and hides no other kind", async (label, headers) => {
    const { post, counted, logs, linesWith, close } = await start({
      clients: [{ id: "ci", key: "k", tokensPerDay: 0 }],
    });
    const startedAt = performance.now();
    const flood = await Promise.all(Array.from({ length: 200 }, () => post(HI, headers)));
    const other = await post("{");
    const seconds = Math.ceil((performance.now() - startedAt) / 1000);
    expect((await counted())[label]).toBe(200);
    await close();
    expect(logs.length).toBeLessThanOrEqual(21 * seconds + 1);
    expect(flood.filter(({ id }) => linesWith(id).length !== 1)).toEqual([]);
    expect(linesWith(other.id)).toMatchObject([{ msg: "refusal" }]);
  });
});
