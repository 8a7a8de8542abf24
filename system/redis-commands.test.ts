import { describe, expect, it, onTestFinished } from "vitest";
import { accountsOn, runTurnpike, scratchDir, spawnGateway, startMock, writeConfig } from "../test/support/index.js";
import { startRedis } from "./support/redis-server.js";

async function onRedis() {
  const redis = await startRedis();
  onTestFinished(() => redis.close());
  return { redis, config: { accounts: accountsOn(await startMock(), ["a"]), redis: redis.url } };
}

describe("with a Redis that does not answer", () => {
  it.each(["check --offline", "keys list", "keys create ci", "usage"])("%s says so and exits 1", async (line) => {
    const { redis, config } = await onRedis();
    const dir = scratchDir();
    writeConfig(dir, config);
    redis.freeze();
    expect(await runTurnpike(line.split(" "), { dir })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Redis is failing."),
    });
  });
});

describe("a replica with an empty state folder", () => {
  it.each(["stop", "freeze"])("makes first keys only once it has seen Redis, and none after a %s", async (fail) => {
    const { redis, config } = await onRedis();
    const start = () => spawnGateway({ config: { ...config, clients: [], admin: {} } });
    expect((await start()).output.stdout.match(/tp[ka]_/g)).toEqual(["tpk_", "tpa_"]);
    await redis[fail]();
    const { stdout } = (await start()).output;
    expect(stdout).toContain("No first key was made");
    expect(stdout).not.toMatch(/tp[ka]_/);
  });
});

it("status exits 0 for a gateway that serves while Redis is down", async () => {
  const { redis, config } = await onRedis();
  const { dir, origin } = await spawnGateway({ config: { ...config, admin: {} } });
  await redis.stop();
  expect(await runTurnpike(["status", "--url", origin], { dir })).toEqual({
    code: 0,
    stdout: expect.stringContaining("ready"),
    stderr: expect.stringContaining("Redis is failing."),
  });
});
