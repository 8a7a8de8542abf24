import { Redis } from "ioredis";
import { describe, expect, it, onTestFinished } from "vitest";
import { askAs, captured, fixture, itOpensWhole, readAdmin, startOn } from "../test/released/opens-whole.js";
import { scratchDir } from "../test/support/index.js";
import { startRedis } from "./support/redis-server.js";

/** The state folder is empty, so all that the gateway knows comes from Redis. */
async function restore() {
  const server = await startRedis();
  onTestFinished(() => server.close());
  const redis = new Redis(server.url);
  for (const [name, ...words] of JSON.parse(fixture("redis.json").toString())) await redis.call(name, ...words);
  redis.disconnect();
  return { stateDir: scratchDir(), redis: server.url };
}

describe("a Redis of version 0.1.0", () => {
  itOpensWhole(restore);

  it("keeps cooldowns and quota readings", async () => {
    const gateway = await startOn(await restore());
    const { accounts } = await readAdmin(gateway, "accounts");
    expect(accounts).toMatchObject(
      captured.accounts.map(({ id, state, until, quota }) => ({
        id,
        state,
        ...(until && { until }),
        quota: quota.map(({ name, usedPercent }) => ({ name, usedPercent })),
      })),
    );
    expect((await askAs(gateway, "open")).text).toBe("Hello from main.");
    expect(gateway.mock.requests).toHaveLength(1);
  });

  it("keeps a session on its account, with that account's turn state", async () => {
    const gateway = await startOn(await restore());
    gateway.reload({ accounts: ["spare", "main"].map((id) => ({ id, priority: 0, transport: "sse" })) });
    const headers = { "x-codex-turn-state": "state-of-main" };
    const client = await gateway.connect({ key: captured.keys.open, via: "sse", headers });
    await client.turn({ model: "small", input: "hi", prompt_cache_key: "a-session" });
    expect(gateway.mock.requests).toMatchObject([{ account: "main", headers }]);
  });
});
