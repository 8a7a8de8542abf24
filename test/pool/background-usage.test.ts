import { createGate, faults, waitFor } from "@turnpike/testkit";
import OpenAI from "openai";
import { describe, expect, it } from "vitest";
import { runTurnpike, scratchDir, startGateway, startMock, writeConfig } from "../support/index.js";

const BACKGROUND = { model: "mock-model", input: "hi", background: true };
const USAGE = { input: 600, output: 400, cached: 100, reasoning: 50 };
const prices = { "mock-model": { input: 2, cachedInput: 1, output: 10 } };

/** Gateways on one upstream, whose first response waits after its first text until `finish` is called. */
async function start(count = 1, stateDir?) {
  const mock = await startMock({ respond: () => ({ text: "One two three.", usage: USAGE }) });
  const gate = createGate();
  mock.account("a").once(faults.hold(gate, "firstDelta"));
  const gateways = [];
  while (gateways.length < count) {
    const gateway = await startGateway({ mock, stateDir, prices });
    const { responses } = new OpenAI({ baseURL: gateway.url, apiKey: gateway.key, maxRetries: 0 });
    gateways.push({ ...gateway, responses });
  }
  const sum = (read) => gateways.flatMap(({ summaries }) => summaries).reduce((all, row) => all + read(row), 0);
  const finish = async () => {
    gate.release();
    await waitFor(() => mock.requests[0].outcome === "completed");
  };
  return { ...gateways[0], gateways, finish, sum, counted: () => sum(({ tokens }) => tokens.total) };
}

/** Reads a stream up to its first text, and leaves it open. */
async function readToText(stream) {
  const events = (await stream)[Symbol.asyncIterator]();
  const seen = [];
  while (seen.at(-1)?.type !== "response.output_text.delta") seen.push((await events.next()).value);
  return { id: seen[0].response?.id, events, leave: () => events.return() };
}

describe("a background response's tokens", () => {
  it("add up to its usage when its streams are left and it is then fetched", async () => {
    const { responses, summary, finish, sum, counted } = await start();
    const { id, leave } = await readToText(responses.create({ ...BACKGROUND, stream: true }));
    await leave();
    const { estimated, tokens } = await summary(0);
    expect([estimated, tokens.input > 0, tokens.output > 0]).toEqual([true, true, true]);
    await (await readToText(responses.retrieve(id, { stream: true }))).leave();
    expect(await summary(1)).toMatchObject({ estimated: false, tokens: { total: 0 } });

    await finish();
    for (const _ of [1, 2]) await responses.retrieve(id);
    expect(counted()).toBe(1000);
    for (const [kind, count] of Object.entries(USAGE)) expect(sum((row) => row.tokens[kind])).toBe(count);
    expect(sum(({ cost = 0 }) => cost)).toBeCloseTo(0.0051, 9);
  });

  it("grow with each stream that reads further and is left, so the response is never free", async () => {
    const { a, url, key, summary } = await startGateway({
      mock: { respond: () => ({ pieces: Array(100).fill("x") }) },
    });
    const { responses } = new OpenAI({ baseURL: url, apiKey: key, maxRetries: 0 });
    const gate = createGate();
    a.once([faults.hold(gate, "firstDelta"), faults.hold(createGate(), "output")]);
    const { id, leave } = await readToText(responses.create({ ...BACKGROUND, stream: true }));
    await leave();
    await summary(0);
    gate.release();
    for await (const { type } of await responses.retrieve(id, { stream: true })) {
      if (type === "response.output_text.done") break;
    }
    expect(await summary(1)).toMatchObject({ estimated: true, model: "mock-model", tokens: { input: 0 } });
    expect((await summary(0)).tokens.output + (await summary(1)).tokens.output).toBeGreaterThanOrEqual(100);
  });

  it.each(["100", "000000000100", "+100"])("include the part that a stream resumed after %s skips", async (after) => {
    const { a, url, key, summary } = await startGateway({
      mock: { respond: () => ({ pieces: Array(100).fill("x") }) },
    });
    const { responses } = new OpenAI({ baseURL: url, apiKey: key, maxRetries: 0 });
    a.once(faults.hold(createGate(), "output"));
    const { id } = await responses.create(BACKGROUND);
    await (await readToText(responses.retrieve(id, { stream: true, starting_after: after }))).leave();
    expect(await summary(1)).toMatchObject({ estimated: true, model: "mock-model" });
    expect((await summary(1)).tokens.output).toBeGreaterThan(100);
  });

  it("count once when two streams run to its end", async () => {
    const { responses, summary, finish, counted } = await start();
    const created = await readToText(responses.create({ ...BACKGROUND, stream: true }));
    const followed = await readToText(responses.retrieve(created.id, { stream: true }));
    await finish();
    for (const { events } of [created, followed]) while (!(await events.next()).done);
    await summary(1);
    expect(counted()).toBe(1000);
  });

  it.each([1, 2])("count once when it is fetched many times at once through %i gateways", async (count) => {
    const { responses, gateways, finish, counted } = await start(count, count > 1 ? scratchDir() : undefined);
    const { id } = await responses.create(BACKGROUND);
    await finish();
    await Promise.all(Array.from({ length: 12 }, (_, number) => gateways[number % count].responses.retrieve(id)));
    expect(counted()).toBe(1000);
  });

  it("are saved as an estimate when the gateway stops in mid-stream", async () => {
    const dir = scratchDir();
    const { responses, gateway, mock } = await start(1, `${dir}/state`);
    await readToText(responses.create({ ...BACKGROUND, stream: true }));
    await gateway.close({ drainMs: 0 });
    writeConfig(dir, { accounts: [{ id: "a", kind: "openai", apiKey: "k", baseUrl: mock.origin }] });
    expect(JSON.parse((await runTurnpike(["usage", "--json"], { dir })).stdout)).toMatchObject([{ estimatedTurns: 1 }]);
  });
});
