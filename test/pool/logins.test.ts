import { readFileSync, writeFileSync } from "node:fs";
import { errors, faults, PAIRS, startConnectProxy, TEST_CA, waitFor } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished } from "vitest";
import { scratchDir, startGateway, startMock } from "../support/index.js";
import { PAIR_TITLE } from "../support/pairs.js";

const HI = { input: "hi" };

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  const start = async ({ expiresInSeconds, tls = false, account = {}, ...options } = {}) => {
    const mock = await startMock({ tls });
    const login = { ...mock.account("a", { flavor: "codex" }).authFile({ expiresInSeconds }), own_field: "kept" };
    const dir = scratchDir({ "auth.json": JSON.stringify(login), "ca.pem": TEST_CA });
    const authFile = `${dir}/auth.json`;
    const accounts = [{ id: "a", kind: "codex", authFile, ...(tls && { caFile: `${dir}/ca.pem` }), ...account }];
    const gateway = await startGateway({ pair, mock, accounts, ...options });
    const ask = async () => (await gateway.connect()).turn(HI);
    const refreshes = () => mock.calls.filter(({ kind }) => kind === "token").length;
    return { ...gateway, ask, authFile, refreshes, saved: () => JSON.parse(readFileSync(authFile, "utf8")) };
  };

  it("refreshes once for 30 turns that arrive as the token expires, and saves before use", async () => {
    const { a, ask, refreshes, saved } = await start({ expiresInSeconds: -1 });
    const savedAtUse = new Set();
    a.set({
      respond: ({ headers }) =>
        String(savedAtUse.add(headers.authorization === `Bearer ${saved().tokens.access_token}`).size),
    });
    const results = await Promise.all(Array.from({ length: 30 }, ask));
    expect(results.map(({ status }) => status)).toEqual(Array(30).fill(200));
    expect([refreshes(), [...savedAtUse], saved().own_field]).toEqual([1, [true], "kept"]);
  });

  it("saves a refresh that is under way before it stops, since the old token is spent", async () => {
    const { a, connect, close, refreshes, saved } = await start({ expiresInSeconds: -1 });
    const spent = saved().tokens.refresh_token;
    a.once(faults.onCall("token", faults.hold(300)));
    const client = await connect();
    client.start(HI).result.catch(() => {});
    await waitFor(refreshes);
    await client.close();
    await close();
    expect(saved().tokens.refresh_token).not.toBe(spent);
  });

  it("refreshes after a 401 and goes on with the same account", async () => {
    const { a, ask, refreshes } = await start();
    a.expireAccessTokens();
    expect((await ask()).text).toBe("Hello from a.");
    expect(refreshes()).toBe(1);
  });

  it("takes the tokens that Codex wrote to the same file, and spends none", async () => {
    const { a, ask, authFile, refreshes } = await start();
    await ask();
    a.expireAccessTokens();
    a.killSockets();
    writeFileSync(authFile, JSON.stringify(a.authFile()));
    expect((await ask()).text).toBe("Hello from a.");
    expect(refreshes()).toBe(0);
  });

  it("finds out by the usage poll that a spent account has recovered", async () => {
    const { a, ask, gateway } = await start({ pool: { pollEvery: "100ms" } });
    a.set({ quota: { usedPercent: 100 } });
    await waitFor(() => gateway.pool.status()[0].state === "resting");
    a.once(faults.error(errors.spent({ resetsAt: Math.floor(Date.now() / 1000) + 6 * 86_400 })));
    expect((await ask()).status).toBe(429);
    a.set({ quota: { usedPercent: 3 } });
    await waitFor(() => gateway.pool.status()[0].state === "ready");
    expect((await ask()).text).toBe("Hello from a.");
  });

  it("reaches a TLS upstream and its token endpoint through the proxy, and never without it", async () => {
    const proxy = await startConnectProxy();
    onTestFinished(() => proxy.close());
    const options = { tls: true, expiresInSeconds: -1, account: { proxy: proxy.url }, limits: { maxSends: 1 } };
    const { mock, ask, refreshes } = await start(options);
    expect((await ask()).text).toBe("Hello from a.");
    expect([refreshes(), mock.requests[0].transport]).toEqual([1, pair.upstream]);
    await proxy.close();
    await waitFor(async () => (await ask()).error?.code === "upstream_unreachable");
    expect(mock.requests).toHaveLength(1);
  });

  it("reads a key from its function again, once, after a 401", async () => {
    const mock = await startMock();
    let reads = 0;
    const apiKey = async () => (++reads === 1 ? "sk-stale" : mock.account("a").apiKey);
    const { connect } = await startGateway({ pair, mock, accounts: [{ id: "a", apiKey }] });
    expect((await (await connect()).turn(HI)).text).toBe("Hello from a.");
    expect(reads).toBe(2);
  });
});
