import { collect, createGate, faults, routedTurnFor, startConnectProxy, waitFor } from "@turnpike/testkit";
import { createAccount, narrowAccounts, sseTransport, webSocketTransport } from "turnpike";
import { describe, expect, it, onTestFinished } from "vitest";
import { accountsOn, CLIENT_KEY, startGateway, startMock } from "./support/index.js";

const post = (fetch, input = "hi") =>
  fetch("http://turnpike.invalid/v1/responses", {
    method: "POST",
    body: JSON.stringify({ model: "mock-model", input }),
  });

describe("gateway.fetch", () => {
  it("serves its client where there are no keys, while the network is told why it is refused", async () => {
    const { gateway, fetch, summary } = await startGateway({ clients: undefined });
    expect((await post(gateway.fetch({ id: "app" }))).status).toBe(200);
    expect((await summary()).clientId).toBe("app");
    const refused = await fetch("/v1/models");
    expect([refused.status, (await refused.json()).error.message]).toEqual([
      401,
      expect.stringContaining("has no clients"),
    ]);
  });

  it("follows the gateway's limits through a reload", async () => {
    const { gateway, reload } = await startGateway();
    const fetch = gateway.fetch({ id: "app" });
    expect((await post(fetch, "x".repeat(4096))).status).toBe(200);
    reload({ limits: { maxMessage: "2KiB" } });
    expect((await post(fetch, "x".repeat(4096))).status).toBe(413);
  });

  it("is drained with the gateway", async () => {
    const { gateway, a, mock } = await startGateway();
    const gate = createGate();
    a.once(faults.hold(gate));
    const running = post(gateway.fetch({ id: "app" }));
    await waitFor(() => mock.requests.length === 1);
    const closed = gateway.close();
    expect((await post(gateway.fetch({ id: "app" }))).status).toBe(503);
    gate.release();
    expect((await (await running).json()).status).toBe("completed");
    await closed;
  });
});

describe("narrowAccounts", () => {
  it.each([
    [["a", "c"], { status: 200, text: "Hello from c." }, 1],
    [["a"], { status: 400 }, 0],
  ])("never adds an account that the client may not use, given %j", async (ids, result, requests) => {
    const { connect, mock } = await startGateway({
      accounts: ["a", "b", "c"],
      clients: [{ id: "test", key: CLIENT_KEY, accounts: ["b", "c"] }],
      policies: [(next) => (turn) => next(narrowAccounts(turn, ids))],
    });
    expect(await (await connect()).turn({ input: "hi" })).toMatchObject(result);
    expect(mock.requests).toHaveLength(requests);
  });
});

it.each([sseTransport, webSocketTransport])(
  "%o goes through its account's proxy when given no options",
  async (create) => {
    const proxy = await startConnectProxy();
    onTestFinished(() => proxy.close());
    const [settings] = accountsOn(await startMock(), [{ id: "a", proxy: proxy.url }]);
    const events = await collect(
      create()(routedTurnFor({ model: "mock-model", input: "hi" }, { account: createAccount(settings) })),
    );
    expect(events.at(-1).type).toBe("response.completed");
    expect(proxy.tunnels[0]).toMatchObject({ status: 200 });
  },
);
