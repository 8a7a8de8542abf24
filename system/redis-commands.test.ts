import { describe, expect, it, onTestFinished } from "vitest";
import { accountsOn, runTurnpike, scratchDir, startMock, writeConfig } from "../test/support/index.js";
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
