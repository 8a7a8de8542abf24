import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { errors, faults, waitFor } from "@turnpike/testkit";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { ADMIN_KEY, accountsOn, runTurnpike, spawnGateway, startMock } from "../test/support/index.js";
import { callKeys, statusWith } from "../test/support/keys-api.js";
import { startRedis } from "./support/redis-server.js";
import { releasedCommand } from "./support/released.js";

const folder = mkdtempSync(join(tmpdir(), "turnpike-released-"));
let executable: string;

beforeAll(async () => {
  executable = await releasedCommand(folder);
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

async function startBoth() {
  const redis = await startRedis();
  onTestFinished(() => redis.close());
  const mock = await startMock({ respond: () => ({ text: "Hello.", usage: { input: 600, output: 400 } }) });
  const prices = { small: { input: 1000, output: 1000 } };
  const config = { accounts: accountsOn(mock, ["a", "b"]), prices, redis: redis.url };
  const [old, current] = await Promise.all([spawnGateway({ config, executable }), spawnGateway({ config })]);
  await waitFor(() => redis.command("pubsub", "numsub", "turnpike:news:0").endsWith("\n2"));
  const oldKeys = async (...args) => (await runTurnpike(["keys", ...args], { dir: old.dir, executable })).stdout.trim();
  return { redis, mock, old, current, oldKeys };
}

const admin = async (gateway, path, method = "GET") =>
  (await gateway.fetch(`/admin/api/${path}`, { method, headers: { authorization: `Bearer ${ADMIN_KEY}` } })).json();
/** Asks without a turn, which would count. */
const knows = async (gateway, key) =>
  (await gateway.fetch("/v1/responses/resp_none", { headers: { authorization: `Bearer ${key}` } })).status !== 401;

describe("version 0.1.0 and this one, on one Redis", () => {
  it("take each other's keys, updates and revocations", async () => {
    const { old, current, oldKeys } = await startBoth();
    const made = await callKeys(current, "POST", "", { id: "new", maxConcurrent: 2, expiresAt: "2999-01-01" });
    const oldKey = await oldKeys("create", "old");
    await waitFor(async () => (await statusWith(old, made.key)) === 200 && (await statusWith(current, oldKey)) === 200);

    const [{ fingerprint }] = (await callKeys(current, "GET", "?search=old")).keys;
    await callKeys(current, "PATCH", `/${fingerprint}`, { models: ["large"] });
    await waitFor(async () => (await statusWith(old, oldKey)) === 403);

    await callKeys(current, "DELETE", `/${fingerprint}`);
    await oldKeys("revoke", "new");
    await waitFor(async () => !(await knows(old, oldKey)) && !(await knows(current, made.key)));
  });

  it("keep the old one's revocation against a later update during an outage", async () => {
    const { redis, old, current, oldKeys } = await startBoth();
    const { key, fingerprint } = await callKeys(current, "POST", "", { id: "laptop" });
    await waitFor(async () => (await oldKeys("list")).includes("laptop"));
    await redis.stop();
    expect(await oldKeys("revoke", "laptop")).toBe("Revoked 1 key.");
    expect((await callKeys(current, "PATCH", `/${fingerprint}`, { tokensPerDay: "9M" })).status).toBe(200);
    await redis.start();
    await waitFor(async () => !(await knows(current, key)));
    expect(await knows(old, key)).toBe(false);
  });

  it.each([{ tokens: 2000 }, { cost: 2 }])(
    "hold one budget of %o, also once the old one is upgraded",
    async (amount) => {
      const { old, current } = await startBoth();
      const { key } = await callKeys(current, "POST", "", { id: "laptop", budgets: [{ per: "month", ...amount }] });
      await waitFor(() => knows(old, key));
      const tokensSeenBy = async (gateway) => (await admin(gateway, "usage?by=client")).totals[0]?.totalTokens;
      for (const gateway of [old, current]) expect(await statusWith(gateway, key)).toBe(200);
      for (const gateway of [old, current]) await waitFor(async () => (await tokensSeenBy(gateway)) === 2000);
      for (const gateway of [old, current]) expect(await statusWith(gateway, key)).toBe(429);

      await Promise.all([old.stop(), current.stop()]);
      const upgraded = await spawnGateway({ dir: old.dir });
      expect([await statusWith(upgraded, key), await tokensSeenBy(upgraded)]).toEqual([429, 2000]);
    },
  );

  it("share pauses and stored responses, and serve on while each writes its cooldowns", async () => {
    const { mock, old, current } = await startBoth();
    for (const [writer, reader] of [
      [old, current],
      [current, old],
    ]) {
      const { responseId } = await (await writer.connect()).turn({ input: "hi" });
      expect((await reader.fetch(`/v1/responses/${responseId}`)).status).toBe(200);
      const stateOfB = async () => (await admin(reader, "accounts")).accounts[1].state;
      await admin(writer, "accounts/b/pause", "POST");
      await waitFor(async () => (await stateOfB()) === "paused");
      await admin(writer, "accounts/b/resume", "POST");
      await waitFor(async () => (await stateOfB()) === "ready");
    }
    mock.account("a").always(faults.error(errors.spent()));
    // Each version finds out for itself, in a session of its own.
    for (const [index, gateway] of [current, old].entries()) {
      expect((await (await gateway.connect()).turn({ input: `session ${index}` })).error).toBeUndefined();
      expect((await admin(gateway, "accounts")).accounts[0].state).toBe("spent");
      expect(gateway.logs().filter(({ level }) => level === "error")).toEqual([]);
    }
  });
});
