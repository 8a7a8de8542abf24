import { describe, expect, it } from "vitest";
import { ADMIN_KEY, startGateway } from "../support/index.js";

const HI = { input: "hi", store: false };

async function start(limits = {}, options = {}) {
  const gateway = await startGateway({ clients: [{ id: "ci", key: "key-of-ci", ...limits }], ...options });
  const headers = { authorization: `Bearer ${ADMIN_KEY}` };
  const admin = async (path) => (await gateway.fetch(`/admin/api/${path}`, { headers })).json();
  const ask = async (body = HI) => (await gateway.connect({ via: "sse" })).turn(body);
  return { ...gateway, admin, ask };
}

it("counts no list of models as a turn in a report, and no poll of usage there or in the metrics", async () => {
  const { ask, fetch, admin } = await start();
  await ask();
  for (const path of ["usage", "usage", "models"]) {
    expect((await fetch(`/v1/${path}`)).status).toBe(200);
  }
  expect((await admin("usage?by=client")).totals).toMatchObject([{ client: "ci", turns: 1 }]);
  expect(await (await fetch("/metrics")).text()).toContain('turnpike_turns_total{outcome="completed",via="http"} 2\n');
});

it("shows sums of money without binary noise", async () => {
  const { ask, fetch } = await start(
    { budgets: [{ per: "day", cost: 1 }] },
    {
      prices: { "mock-model": { input: 0, output: 100 } },
      mock: { respond: () => ({ text: "Done.", usage: { input: 1, output: 1000 } }) },
    },
  );
  for (let count = 0; count < 3; count++) await ask();
  const { usage, limits } = await (await fetch("/v1/usage")).json();
  expect([usage.day.cost, limits.budgets[0].used, limits.budgets[0].remaining]).toEqual([0.3, 0.3, 0.7]);
});

describe("the list of refusals", () => {
  it.each([
    [{ tokensPerDay: 0 }, "usage_limit_reached"],
    [{ models: ["other"] }, "model_not_allowed"],
    [{ expiresAt: "2020-01-01" }, "invalid_api_key"],
  ])("has that of a key with %j, and names its client", async (limits, code) => {
    const { ask, admin } = await start(limits);
    const id = (await ask()).headers["x-request-id"];
    expect((await admin("turns?show=refused")).turns).toMatchObject([{ id, clientId: "ci", failure: { code } }]);
  });
});

it("takes patterns in a key's models", async () => {
  const { ask, fetch } = await start({ models: ["mock-*"] });
  expect([(await ask()).status, (await ask({ ...HI, model: "not-mock-model" })).status]).toEqual([200, 403]);
  expect((await (await fetch("/v1/models")).json()).data.map(({ id }) => id)).toContain("mock-model");
});
