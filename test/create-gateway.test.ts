import { createHash } from "node:crypto";
import { ConfigError } from "@turnpike/config";
import { TurnFailure } from "@turnpike/core";
import { createGateway, defaultPipeline } from "@turnpike/server";
import { createGate, faults, PAIRS, transcript } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { ADMIN_KEY, CLIENT_KEY, scratchDir, startGateway } from "./support/index.js";

const HI = { input: "hi" };
const ACCOUNTS = [{ id: "a", kind: "openai", baseUrl: "http://127.0.0.1:1/v1", apiKey: "unused" }];
const bearer = (key) => ({ headers: { authorization: `Bearer ${key}` } });

describe("createGateway", () => {
  it.each([
    [{ limits: { maxSends: Number.NaN } }, "limits.maxSends must be a whole number"],
    [{ polices: [] }, "polices is not a known key."],
    [{ plugins: [{ module: "./x.js" }] }, "loadPlugins"],
    [{ redis: "redis://127.0.0.1:1" }, "redis needs stateDir"],
  ])("refuses the options %j", (options, message) => {
    expect(() => createGateway({ accounts: ACCOUNTS, ...options })).toThrow(message);
  });

  it("installs no signal handler", async () => {
    const count = () => ["SIGTERM", "SIGINT", "SIGHUP"].map((signal) => process.listenerCount(signal));
    const before = count();
    await startGateway();
    expect(count()).toEqual(before);
  });

  it.each(["websocket", "sse"])("holds a %s turn that comes while stateDir is opening", async (via) => {
    const { connect } = await startGateway({ stateDir: scratchDir() });
    expect((await (await connect({ via })).turn(HI)).text).toBe("Hello from a.");
  });

  it("rejects ready, and answers 503, when the state cannot be used", async () => {
    const { gateway, fetch } = await startGateway({
      stateDir: scratchDir({ "state.db": "not a database".repeat(100) }),
    });
    await expect(gateway.ready).rejects.toThrow("state.db");
    expect((await fetch("/readyz")).status).toBe(503);
  });

  it("takes an upstream key from an async function", async () => {
    const { connect } = await startGateway({ accounts: [{ id: "a", apiKey: async () => "sk-mock-a" }] });
    expect((await (await connect()).turn(HI)).text).toBe("Hello from a.");
  });

  it("runs the host's own pipeline", async () => {
    const pipeline = (parts) => defaultPipeline({ ...parts, accounts: parts.accounts.slice(1) });
    const { connect } = await startGateway({ accounts: ["a", "b"], pipeline });
    expect((await (await connect()).turn(HI)).text).toBe("Hello from b.");
  });

  it("stays ready when no account works, and fails /readyz alone on a drain", async () => {
    const { a, connect, fetch, gateway, close } = await startGateway();
    const gate = createGate();
    a.once(faults.hold(gate));
    const turn = (await connect()).start(HI);
    await gate.reached;
    const probes = () =>
      Promise.all(["/healthz", "/readyz"].map(async (path) => (await fetch(path, bearer(""))).status));
    gateway.pool.setPaused("a", true);
    expect(await probes()).toEqual([200, 200]);
    const closed = close();
    expect(await probes()).toEqual([200, 503]);
    gate.release();
    expect((await turn.result).text).toBe("Hello from a.");
    await closed;
  });
});

describe.each(["websocket", "sse"])("keys, over %s", (via) => {
  it("takes a key as Bearer or api-key, against its text or its hash", async () => {
    const keyHash = createHash("sha256").update("second").digest("hex");
    const { connect, summary } = await startGateway({
      clients: [
        { id: "one", key: "first" },
        { id: "two", keyHash },
      ],
    });
    await (await connect({ via, key: undefined, headers: { "api-key": "first" } })).turn(HI);
    await (await connect({ via, key: "second" })).turn(HI);
    expect([(await summary(0)).clientId, (await summary(1)).clientId]).toEqual(["one", "two"]);
  });

  it("refuses no key, a wrong one, the admin key and a key's hash, before any upstream", async () => {
    const { connect, mock } = await startGateway();
    for (const key of [undefined, "wrong", ADMIN_KEY, createHash("sha256").update(CLIENT_KEY).digest("hex")]) {
      expect(await (await connect({ via, key })).turn(HI)).toMatchObject({
        status: 401,
        error: { code: "invalid_api_key" },
      });
    }
    expect(mock.requests).toEqual([]);
  });

  it("lets the authenticate hook name, refuse or fail a caller", async () => {
    const forbidden = new TurnFailure({
      blame: "client",
      phase: "admission",
      status: 403,
      message: "Not in the group.",
    });
    const authenticate = async ({ key }) => {
      if (key === "outsider") throw forbidden;
      if (key === "broken") throw new Error("secret-marker");
      return { good: { id: "sso-user" }, expired: { id: "late", expiresAt: 1 }, nameless: {} }[key];
    };
    const { connect, summary, logs } = await startGateway({ authenticate });
    const results = [];
    for (const key of ["good", "unknown", "expired", "outsider", "broken", "nameless"]) {
      results.push(await (await connect({ via, key })).turn(HI));
    }
    expect(results.map(({ status }) => status)).toEqual([200, 401, 401, 403, 500, 500]);
    expect((await summary()).clientId).toBe("sso-user");
    expect(JSON.stringify([results, logs])).not.toContain("secret-marker");
  });
});

it("checks the hook's expiry on every turn of an open socket", async () => {
  const expiresAt = Date.now() + 60_000;
  const client = await (await startGateway({ authenticate: () => ({ id: "sso-user", expiresAt }) })).connect();
  expect((await client.turn(HI)).status).toBe(200);
  vi.setSystemTime(expiresAt + 1);
  onTestFinished(() => void vi.useRealTimers());
  expect((await client.turn(HI)).status).toBe(401);
});

it("opens the admin API to the admin key alone", async () => {
  const { fetch } = await startGateway();
  expect((await fetch("/admin/api/accounts")).status).toBe(401);
  expect((await fetch("/admin/api/accounts", bearer(ADMIN_KEY))).status).toBe(200);
});

describe("reload", () => {
  it.each(PAIRS)("moves a conversation off a disabled account ($client to $upstream)", async (pair) => {
    const { connect, reload, b } = await startGateway({ accounts: ["a", "b"], pair });
    const client = await connect();
    const { responseId } = await client.turn({ input: "one" });
    reload({ accounts: [{ id: "a", disabled: true }, "b"] });
    expect((await client.turn({ input: "two", previous_response_id: responseId })).text).toBe("Hello from b.");
    expect(transcript(b.requests[0].context)).toHaveLength(3);
  });

  it("applies new limits, and a removed key, to the next turn of an open socket", async () => {
    const { connect, reload } = await startGateway();
    const client = await connect();
    reload({ clients: [{ id: "test", key: CLIENT_KEY, tokensPerDay: 0 }] });
    expect((await client.turn(HI)).status).toBe(429);
    reload({ clients: [] });
    expect((await client.turn(HI)).status).toBe(401);
  });

  it("changes nothing when any part is bad", async () => {
    const { connect, reload } = await startGateway();
    const client = await connect();
    const good = { accounts: ["b"], clients: [{ id: "other", key: "other" }] };
    expect(() => reload({ ...good, timeouts: { idle: "soon" } })).toThrow(ConfigError);
    expect(() => reload({ ...good, caFile: `${scratchDir()}/missing.pem` })).toThrow(/accounts\[0\].*does not exist/);
    expect(() => reload({ ...good, policies: [{ name: "odd", policy: () => 1 }] })).toThrow('Policy "odd"');
    expect((await client.turn(HI)).text).toBe("Hello from a.");
  });

  it("keeps the upstream socket, and names the keys that need a restart", async () => {
    const { connect, reload, a } = await startGateway();
    const client = await connect();
    await client.turn(HI);
    expect(reload({ listen: 9, timeouts: { idle: "1m" } })).toEqual({ needsRestart: ["listen"] });
    await client.turn(HI);
    expect([a.requests.length, a.handshakes.length]).toEqual([2, 1]);
  });
});
