import { Keyring } from "@turnpike/server";
import { memoryStores } from "@turnpike/stores";
import { waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import {
  ADMIN_KEY,
  accountsOn,
  CLIENT_KEY,
  runTurnpike,
  scratchDir,
  spawnGateway,
  startGateway,
  startMock,
} from "./support/index.js";
import { callKeys, statusWith } from "./support/keys-api.js";

const HI = { model: "small", input: "hi", store: false };

describe("keys over the admin API", () => {
  it("are created, changed and revoked, each with effect on an open socket and a line in the log", async () => {
    const gateway = await startGateway({ teams: [{ id: "research" }] });
    const settings = { id: "Zoë", team: "research", tokensPerDay: "5M", maxConcurrent: 2, expiresAt: "2999-01-01" };
    const { status, key, fingerprint } = await callKeys(gateway, "POST", "", settings);
    expect(status).toBe(201);
    const client = await gateway.connect({ key });
    expect((await client.turn(HI)).text).toBe("Hello from a.");

    const updated = await callKeys(gateway, "PATCH", `/${fingerprint}`, { models: ["large"], team: null });
    expect(updated).toMatchObject({
      id: "Zoë",
      tokensPerDay: 5e6,
      maxConcurrent: 2,
      expiresAt: "2999-01-01T00:00:00.000Z",
    });
    expect(updated).not.toHaveProperty("team");
    expect((await client.turn(HI)).error.code).toBe("model_not_allowed");
    const listed = await callKeys(gateway, "GET");

    expect(await callKeys(gateway, "DELETE", `/${fingerprint}`)).toEqual({ status: 200, revoked: fingerprint });
    expect((await client.turn(HI)).error.code).toBe("invalid_api_key");
    for (const method of ["PATCH", "DELETE"])
      expect((await callKeys(gateway, method, `/${fingerprint}`, {})).status).toBe(404);
    expect(gateway.logs.filter((line) => line.fingerprint === fingerprint)).toMatchObject([
      { change: "created", client: "Zoë" },
      { change: "updated", settings: ["models", "team"] },
      { change: "revoked" },
    ]);
    expect(JSON.stringify([updated, listed, gateway.logs])).not.toMatch(new RegExp(`${key}|${CLIENT_KEY}`));
  });

  it("are listed with the use that their holders see", async () => {
    const gateway = await startGateway({
      mock: { respond: () => ({ text: "Hi.", usage: { input: 600, output: 400 } }) },
    });
    const { key } = await callKeys(gateway, "POST", "", { id: "laptop", tokensPerDay: 5000 });
    await statusWith(gateway, key);
    const [{ usage }] = (await callKeys(gateway, "GET")).keys;
    expect(usage.limits.budgets).toMatchObject([{ limit: 5000, used: 1000, remaining: 4000 }]);
    const own = await gateway.fetch("/v1/usage", { headers: { authorization: `Bearer ${key}` } });
    expect(await own.json()).toMatchObject(usage);
  });

  it("can be expired and renewed", async () => {
    const gateway = await startGateway();
    const { key, fingerprint } = await callKeys(gateway, "POST", "", { id: "guest", expiresAt: "2001-01-01" });
    expect(await statusWith(gateway, key)).toBe(401);
    await callKeys(gateway, "PATCH", `/${fingerprint}`, { expiresAt: null });
    expect(await statusWith(gateway, key)).toBe(200);
  });

  it("refuse bad input by its field, and change nothing", async () => {
    const gateway = await startGateway();
    const { fingerprint } = await callKeys(gateway, "POST", "", { id: "one" });
    const before = await callKeys(gateway, "GET");
    for (const [body, field] of [
      [{ id: null }, "id"],
      [{ tokensPerDay: -1 }, "tokensPerDay"],
      [{ tokenPerDay: null }, "tokenPerDay"],
      [{ budgets: [{ per: "week", tokens: 1 }] }, "budgets[0].per"],
      [{ accounts: ["gone"] }, "accounts[0]"],
      [{ team: "gone" }, "team"],
      [{ models: "small" }, "models"],
      [{ expiresAt: "soon" }, "expiresAt"],
      [{ key: "a-key-of-my-own" }, "key"],
      [{ keyHash: "0".repeat(64) }, "keyHash"],
      [{ role: "admin" }, "role"],
    ]) {
      const refusal = { status: 400, error: { field, message: expect.stringContaining(field) } };
      expect(await callKeys(gateway, "POST", "", { id: "two", ...body })).toEqual(refusal);
      expect(await callKeys(gateway, "PATCH", `/${fingerprint}`, body)).toEqual(refusal);
    }
    expect((await callKeys(gateway, "PATCH", `/${fingerprint}`, { id: "other" })).error.field).toBe("id");
    const nested = `{"id":"deep","models":${"[".repeat(30_000)}${"]".repeat(30_000)}}`;
    for (const text of ["", "{", "[]", "null", nested])
      expect((await callKeys(gateway, "POST", "", text)).status).toBe(400);
    expect((await callKeys(gateway, "POST", "", { id: "x".repeat(70_000) })).status).toBe(413);
    expect((await callKeys(gateway, "GET", "?limit=0")).error.field).toBe("limit");
    expect(await callKeys(gateway, "GET", "?team=research")).toMatchObject({ status: 400, error: { field: "team" } });
    const { error } = await callKeys(gateway, "POST", "", { id: "two", owner: "Ada" });
    expect(error.message).toContain("Use one of: id, team, models");
    expect(await callKeys(gateway, "GET")).toEqual(before);
  });

  it("take a body that is sent in chunks, with a byte order mark", async () => {
    const { fetch } = await startGateway();
    const body = new Blob(['\uFEFF{"id":', '"chunked"}']).stream();
    const headers = { authorization: `Bearer ${ADMIN_KEY}` };
    expect((await fetch("/admin/api/keys", { method: "POST", headers, body, duplex: "half" })).status).toBe(201);
  });

  it("show the config's keys, and leave them alone", async () => {
    const gateway = await startGateway();
    const { keys } = await callKeys(gateway, "GET");
    expect(keys).toMatchObject([{ id: "test", source: "config" }]);
    for (const method of ["PATCH", "DELETE"]) {
      expect((await callKeys(gateway, method, `/${keys[0].fingerprint}`, {})).status).toBe(409);
    }
    expect((await callKeys(gateway, "POST", "", { id: "test" })).status).toBe(409);
    expect((await gateway.fetch("/admin/api/keys", { method: "POST", body: '{"id":"mine"}' })).status).toBe(401);
  });

  it("are searched and paged, among ten thousand", async () => {
    const stores = memoryStores();
    const keyring = new Keyring(stores);
    for (let number = 0; number < 10_000; number++) keyring.create("client", { id: `Engineer ${number}` });
    const gateway = await startGateway({ stores });
    const page = async (query) => {
      const { keys, total } = await callKeys(gateway, "GET", query);
      return [total, ...keys.map(({ id }) => id)];
    };
    expect(await page("")).toHaveLength(101);
    expect(await page("?offset=9999")).toEqual([10_001, "Engineer 0", "test"]);
    expect(await page("?search=engineer+999&limit=2&offset=1")).toEqual([11, "Engineer 9998", "Engineer 9997"]);
  });

  it("stay revoked when the gateway is killed right after its answer", async () => {
    const first = await spawnGateway({ config: { accounts: accountsOn(await startMock(), ["a"]) } });
    const [kept, revoked] = await Promise.all(["kept", "revoked"].map((id) => callKeys(first, "POST", "", { id })));
    await callKeys(first, "DELETE", `/${revoked.fingerprint}`);
    await first.stop("SIGKILL");
    const second = await spawnGateway({ dir: first.dir });
    expect([await statusWith(second, kept.key), await statusWith(second, revoked.key)]).toEqual([200, 401]);
  });
});

it("turnpike keys update changes a running gateway's key, or says why not", async () => {
  const gateway = await spawnGateway({ config: { accounts: accountsOn(await startMock(), ["a"]) } });
  const { key } = await callKeys(gateway, "POST", "", { id: "laptop", tokensPerDay: 0, requestsPerMinute: 1000 });
  const update = (...args) => runTurnpike(["keys", "update", ...args], { dir: gateway.dir });
  const { stdout } = await update("laptop", "--unset", "tokens-per-day", "--max-concurrent", "3", "--json");
  expect(JSON.parse(stdout)).toMatchObject([{ requestsPerMinute: 1000, maxConcurrent: 3 }]);
  await waitFor(async () => (await statusWith(gateway, key)) === 200);
  await expect
    .poll(() => gateway.logs().filter(({ change }) => change === "updated"))
    .toMatchObject([{ client: "laptop", settings: ["maxConcurrent", "tokensPerDay"] }]);
  const refused = await Promise.all([
    update("laptop"),
    update("test", "--models", "x"),
    update("laptop", "--unset", "model"),
  ]);
  expect(refused).toMatchObject(
    ["Nothing is to change", "is in the config", '"models"'].map((text) => ({
      code: 1,
      stderr: expect.stringContaining(text),
    })),
  );
});

it("turnpike keys create reads a budget in any case, and says that a date has passed", async () => {
  const dir = scratchDir({ "turnpike.yaml": "stateDir: ./state\naccounts: [{ id: a, kind: openai, apiKey: k }]" });
  const args = ["keys", "create", "old", "--budget", "Tokens=1.5M/Day", "--expires-at", "2020-01-01", "--json"];
  const { stdout, stderr } = await runTurnpike(args, { dir });
  expect(JSON.parse(stdout).budgets).toEqual([{ per: "day", tokens: 1_500_000 }]);
  expect(stderr).toContain("This key expired at 2020-01-01");
});
