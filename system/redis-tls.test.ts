import { once } from "node:events";
import { join } from "node:path";
import { createServer } from "node:tls";
import { TEST_CA, waitFor } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished } from "vitest";
import { eventually, open } from "../packages/stores/test/fixtures.js";
import { accountsOn, runTurnpike, scratchDir, spawnGateway, startMock } from "../test/support/index.js";
import { startRedis } from "./support/redis-server.js";

async function startTlsRedis() {
  const redis = await startRedis({ tls: true, password: "right/p@ss" });
  onTestFinished(redis.close);
  return redis;
}

describe("over TLS", () => {
  it("replicas that trust a private CA share their state, also after the server restarts", async () => {
    const redis = await startTlsRedis();
    const env = { NODE_EXTRA_CA_CERTS: join(scratchDir({ "ca.pem": TEST_CA }), "ca.pem") };
    const config = { accounts: accountsOn(await startMock(), ["a"]), redis: redis.url };
    const [one, two] = await Promise.all([spawnGateway({ config, env }), spawnGateway({ config, env })]);
    const shareKey = async (id) => {
      const key = (await runTurnpike(["keys", "create", id], { dir: one.dir, env })).stdout.trim();
      const client = await two.connect({ key, via: "sse" });
      await waitFor(async () => (await client.turn({ input: "hi" })).status === 200);
    };
    await shareKey("before");
    await redis.restart();
    await shareKey("after");
    expect(redis.command("hlen", "turnpike:entries:map:keys")).toBe("2");
  });

  it.each(["rediss", "REDISS"])(
    "a %s:// server whose CA is not trusted is sent nothing, and the log says why",
    async (scheme) => {
      const redis = await startTlsRedis();
      const { logs, keys, close } = await open({ redisUrl: redis.url.replace("rediss", scheme) });
      keys.set("hash", "ci");
      await eventually(() => logs).toMatchObject([{ fields: { cause: expect.stringContaining("certificate") } }]);
      await close();
      expect(redis.command("dbsize")).toBe("0");
    },
  );

  it("the handshake names the host, by which a shared front end picks its certificate", async () => {
    const names = new Set();
    const server = createServer({
      SNICallback(name, answer) {
        names.add(name);
        answer(new Error("No certificate."));
      },
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    await open({ redisUrl: `rediss://localhost:${server.address().port}` });
    await eventually(() => [...names]).toEqual(["localhost"]);
  });
});
