import { faults, waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { scratchDir, startGateway } from "../support/index.js";

const TINY = { model: "mock-model", input: "hi", background: true };

/** Each response uses 1,000 tokens, which cost 1. */
async function start(budget, options = {}) {
  const gateway = await startGateway({
    pair: { client: "sse", upstream: "sse" },
    mock: { respond: () => ({ text: "Done.", usage: { input: 600, output: 400 } }) },
    clients: [{ id: "ci", key: "key-of-ci", team: "research" }],
    teams: [{ id: "research", budgets: [{ per: "month", ...budget }] }],
    prices: { "mock-model": { input: 1000, output: 1000 } },
    ...options,
  });
  const call = async (path, body) =>
    (await gateway.fetch(`/v1${path}`, body && { method: "POST", body: JSON.stringify(body) })).json();
  const used = async () => (await call("/usage")).limits.budgets[0].used;
  return { ...gateway, call, used };
}

describe("the output of a background response", () => {
  it.each([
    [{ tokens: 10_000 }, 3000],
    [{ cost: 10 }, 3],
  ])("counts toward %j by estimate until it is read, and then exactly", async (budget, exact) => {
    const { call, used } = await start(budget);
    const replies = [];
    while (replies.length < 4) replies.push(await call("/responses", TINY));
    expect(replies.pop().error).toMatchObject({
      code: "usage_limit_reached",
      message: expect.stringContaining("background response"),
    });
    for (const { id } of [...replies, ...replies]) {
      await expect.poll(async () => (await call(`/responses/${id}`)).status).toBe("completed");
    }
    expect(await used()).toBe(exact);
    expect((await call("/responses", TINY)).error).toBeFalsy();
  });

  it("counts when its stream is left, and not when that is read to the end", async () => {
    const { a, connect, used } = await start({ tokens: 100_000 });
    await (await connect()).turn(TINY);
    expect(await used()).toBe(1000);
    a.once(faults.stall("firstDelta"));
    const turn = (await connect()).start({ ...TINY, max_output_tokens: 2000 });
    await waitFor(() => turn.events.length > 0);
    turn.abort();
    await expect.poll(used).toBeGreaterThan(3000);
  });

  it("still counts after a restart", async () => {
    const options = { stateDir: scratchDir() };
    const first = await start({ tokens: 1000 }, options);
    await first.call("/responses", TINY);
    await first.close();
    expect((await (await start({ tokens: 1000 }, options)).call("/responses", TINY)).error.code).toBe(
      "usage_limit_reached",
    );
  });
});

describe("the estimate for a turn that its client leaves", () => {
  const url = `data:image/png;base64,${"word".repeat(20_000)}`;
  it.each([
    ["a data URL in a message as text", { type: "input_text", text: `"image_url":"${url}` }, 20],
    ["an image as an image", { type: "input_image", image_url: url }, 1],
  ])("counts %s", async (_, part, thousands) => {
    const { a, connect, used } = await start({ tokens: 100_000 });
    a.once(faults.stall("firstDelta"));
    const turn = (await connect()).start({ input: [{ role: "user", content: [part] }] });
    await waitFor(() => turn.events.length > 0);
    turn.abort();
    await expect.poll(async () => Math.floor((await used()) / 1000)).toBe(thousands);
  });
});
