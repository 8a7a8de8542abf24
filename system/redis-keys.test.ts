import { readFileSync } from "node:fs";
import { waitFor } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished } from "vitest";
import { accountsOn, CLIENT_KEY, spawnGateway, startMock } from "../test/support/index.js";
import { callKeys, statusWith } from "../test/support/keys-api.js";
import { startRedis } from "./support/redis-server.js";

async function startPool() {
  const redis = await startRedis();
  onTestFinished(() => redis.close());
  const config = { accounts: accountsOn(await startMock(), ["a"]), redis: redis.url };
  const start = async (changes = {}) => {
    const gateway = await spawnGateway({ config: { ...config, ...changes } });
    await waitFor(async () => (await readiness(gateway)) === "200 ok");
    return gateway;
  };
  return { redis, config, start };
}

async function readiness(gateway) {
  const response = await gateway.fetch("/readyz");
  return `${response.status} ${(await response.text()).trim()}`;
}

const keyChangesIn = (gateway) => gateway.logs().flatMap(({ change }) => change ?? []);

const reaches = (gateway, key, status, model?) =>
  waitFor(async () => (await statusWith(gateway, key, model)) === status);

describe("keys on two replicas", () => {
  it("are created, changed and revoked through one, with effect on the other's open socket", async () => {
    const { start } = await startPool();
    const [one, two] = await Promise.all([start(), start()]);
    const { key, fingerprint, warning } = await callKeys(one, "POST", "", { id: "laptop" });
    expect(warning).toBeUndefined();
    await reaches(two, key, 200);
    const socket = await two.connect({ key });
    const endsIn = (code) => waitFor(async () => (await socket.turn({ input: "hi" })).error?.code === code);
    await callKeys(one, "PATCH", `/${fingerprint}`, { models: ["other"] });
    await endsIn("model_not_allowed");
    await callKeys(one, "DELETE", `/${fingerprint}`);
    await endsIn("invalid_api_key");
    await expect.poll(() => keyChangesIn(two)).toEqual(["created", "updated", "revoked"]);
  });

  it("are not logged as changes by a replica that starts later", async () => {
    const { start } = await startPool();
    const one = await start();
    const { fingerprint } = await callKeys(one, "POST", "", { id: "laptop" });
    const two = await start();
    await callKeys(one, "DELETE", `/${fingerprint}`);
    await expect.poll(() => keyChangesIn(two)).toEqual(["revoked"]);
  });

  it("stay revoked whatever the other writes during an outage, where of two updates the later wins", async () => {
    const { redis, start } = await startPool();
    const [one, two] = await Promise.all([start(), start()]);
    const revoked = await callKeys(one, "POST", "", { id: "revoked" });
    const updated = await callKeys(one, "POST", "", { id: "updated" });
    await reaches(two, updated.key, 200);
    await redis.stop();
    expect((await callKeys(one, "DELETE", `/${revoked.fingerprint}`)).warning).toContain("Redis is down");
    for (const tokensPerDay of [1, 2]) await callKeys(one, "PATCH", `/${updated.fingerprint}`, { tokensPerDay });
    expect((await callKeys(two, "PATCH", `/${revoked.fingerprint}`, { tokensPerDay: "9M" })).status).toBe(200);
    await callKeys(two, "PATCH", `/${updated.fingerprint}`, { tokensPerDay: 3 });
    await redis.start();

    await reaches(two, revoked.key, 401);
    await waitFor(async () => (await callKeys(one, "GET", `/${updated.fingerprint}`)).tokensPerDay === 3);
    for (const gateway of [one, two, await start()]) {
      expect((await callKeys(gateway, "GET")).keys).toMatchObject([{ id: "updated", tokensPerDay: 3 }, { id: "test" }]);
    }
  });
});

it("a replica is not ready until it has loaded the keys once, and then stays so through outages and restarts", async () => {
  const { redis, config, start } = await startPool();
  const first = await start();
  const { key } = await callKeys(first, "POST", "", { id: "laptop" });
  await first.stop();
  redis.command("save");
  await redis.stop();

  const fresh = await spawnGateway({ config });
  expect(await readiness(fresh)).toBe("503 loading_keys");
  expect((await fresh.fetch("/healthz")).status).toBe(200);
  expect([await statusWith(fresh, key), await statusWith(fresh, CLIENT_KEY)]).toEqual([503, 200]);
  await redis.start();
  await waitFor(async () => (await readiness(fresh)) === "200 ok");
  expect([await statusWith(fresh, key), await statusWith(fresh, "unknown")]).toEqual([200, 401]);

  await redis.stop();
  await waitFor(() => fresh.logs().filter(({ msg }) => msg.startsWith("Redis is failing")).length === 2);
  expect(await readiness(fresh)).toBe("200 ok");
  await fresh.stop();
  const restarted = await spawnGateway({ dir: fresh.dir });
  expect([await readiness(restarted), await statusWith(restarted, key)]).toEqual(["200 ok", 200]);
});

describe("a Redis user", () => {
  const page = readFileSync(new URL("../docs/state.md", import.meta.url), "utf8");
  const acl = /^ACL SETUSER .*/m.exec(page)[0].split(" ");
  const urlOf = (redis) => `redis://turnpike:PASSWORD@127.0.0.1:${redis.port}/3`;

  it("with the docs' ACL shares keys, stored responses and history, and is refused nothing", async () => {
    const { redis, start } = await startPool();
    expect(redis.command(...acl)).toBe("OK");
    const config = { redis: urlOf(redis), history: { persist: true, key: "k".repeat(32) } };
    const [one, two] = await Promise.all([start(config), start(config)]);
    const { key } = await callKeys(one, "POST", "", { id: "laptop" });
    await reaches(two, key, 200);
    const { responseId } = await (await one.connect()).turn({ input: "hi" });
    expect((await two.fetch(`/v1/responses/${responseId}`)).status).toBe(200);
    const unstored = await (await one.connect()).turn({ input: "hi", store: false });
    const followUp = { input: "more", store: false, previous_response_id: unstored.responseId };
    expect((await (await two.connect()).turn(followUp)).text).toBe("Hello from a.");
    await Promise.all([one.stop(), two.stop()]);
    expect(redis.command("acl", "log")).toBe("");
    expect([...one.logs(), ...two.logs()].filter(({ level }) => level === "error")).toEqual([]);
  });

  it("without the channel leaves the replica not ready, and the log names the rule to add", async () => {
    const { redis, config } = await startPool();
    redis.command("acl", "setuser", "turnpike", "on", ">PASSWORD", "~turnpike:*", "resetchannels", "+@all");
    const gateway = await spawnGateway({ config: { ...config, redis: urlOf(redis) } });
    await waitFor(() => gateway.output.stdout.includes("&turnpike:*"));
    expect(await readiness(gateway)).toBe("503 loading_keys");
  });
});
