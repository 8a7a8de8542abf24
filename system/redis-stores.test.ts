import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import type { Stores } from "@turnpike/core";
import { afterEach, beforeEach, describe, expect, it, onTestFinished } from "vitest";
import {
  behavesLikeStores,
  countTogether,
  expectAwkwardNames,
  writeAwkwardNames,
} from "../packages/stores/test/behaviour.js";
import { eventually, holdLock, OWNER, open, TOMORROW, turnsIn } from "../packages/stores/test/fixtures.js";
import { sampleTurn } from "../packages/stores/test/sample-turn.js";
import { type RedisServer, startRedis } from "./support/redis-server.js";

let redis: RedisServer;
beforeEach(async () => {
  redis = await startRedis();
});
afterEach(() => redis.close());

const replica = (stateDir?: string) => open({ redisUrl: redis.url, ...(stateDir && { stateDir }) });
const pair = async () => [await replica(), await replica()] as const;
const command = (...words: string[]) => redis.command(...words);

function runTurns({ usage, counters }: Stores, count: number) {
  for (let turn = 0; turn < count; turn++) {
    usage.add(sampleTurn());
    counters.add("requests", 1, TOMORROW);
  }
}

async function expectTurns(count: number, ...replicas: Stores[]) {
  for (const stores of replicas) {
    await eventually(async () => [stores.counters.get("requests"), await turnsIn(stores)]).toEqual([count, count]);
  }
}

it("runs on the server that its project names", () => {
  expect(command("info", "server").includes("valkey_version")).toBe(process.env.TURNPIKE_TEST_SERVER === "valkey");
});

describe("one replica", () => behavesLikeStores(replica));

describe("replicas", () => {
  it("share maps, counters, usage and owners", async () => {
    const [a, b] = await pair();
    a.map("holds").set("main", { until: 5 }, 60_000);
    await eventually(() => b.map("holds").get("main")).toEqual({ until: 5 });
    b.map("holds").delete("main");
    await eventually(() => a.map("holds").get("main")).toBeUndefined();
    runTurns(a, 3);
    runTurns(b, 4);
    await expectTurns(7, a, b);
    await a.owners.put("resp_1", { ...OWNER, unbilledModel: "small" });
    await eventually(() => b.owners.get("resp_1")).toEqual({ ...OWNER, unbilledModel: "small" });
    await b.owners.put("resp_1", OWNER);
    await eventually(() => a.owners.get("resp_1")).toEqual(OWNER);
    expect([...a.logs, ...b.logs]).toEqual([]);
  });

  it("lose no update of an owner that both make at once", async () => {
    const [a, b] = await pair();
    await a.owners.put("resp_1", OWNER);
    await eventually(() => b.owners.get("resp_1")).toEqual(OWNER);
    await countTogether(a, b);
  });

  it("give one that starts later the current state, with users' text as it was", async () => {
    const first = await replica();
    await writeAwkwardNames(first);
    await first.close();
    await expectAwkwardNames(await replica());
  });

  it("agree on one of two writes that cross", async () => {
    const [a, b] = await pair();
    for (let key = 0; key < 2000; key++) {
      a.map("affinity").set(`${key}`, "a");
      b.map("affinity").set(`${key}`, "b");
    }
    const disagreements = () => [...a.map("affinity").entries()].filter(([k, v]) => b.map("affinity").get(k) !== v);
    await eventually(disagreements).toEqual([]);
  });

  it("pass on a large change without an outage", async () => {
    const [a, b] = await pair();
    for (const letter of "xyz") {
      const large = letter.repeat(100_000);
      a.map("holds").set("main", large);
      await eventually(() => b.map("holds").get("main") === large).toBe(true);
    }
    expect([...a.logs, ...b.logs]).toEqual([]);
  });

  it("count nothing twice when one restarts", async () => {
    const [a, b] = await pair();
    runTurns(a, 5);
    await a.close();
    const again = await replica(a.stateDir);
    runTurns(again, 2);
    await expectTurns(7, again, b);
  });

  it("pass on a revocation that a command wrote to one's disk", async () => {
    const [a, b] = await pair();
    a.keys.set("hash", "ci");
    await eventually(() => b.keys.get("hash")).toBe("ci");
    (await open({ stateDir: a.stateDir })).keys.delete("hash");
    await eventually(() => b.keys.get("hash")).toBeUndefined();
  });

  it("keep a bounded map bounded in Redis, and send a thousand turns in a few commands", async () => {
    const a = await replica();
    const affinity = a.map("affinity", { maxEntries: 100 });
    for (let session = 0; session < 1000; session++) affinity.set(`${session}`, "a", 60_000);
    runTurns(a, 1000);
    await a.close();
    expect(command("hlen", "turnpike:entries:map:affinity")).toBe("100");
    const scripts = [...command("info", "commandstats").matchAll(/cmdstat_eval(?:sha)?:calls=(\d+)/g)];
    expect(scripts.reduce((sum, [, calls]) => sum + Number(calls), 0)).toBeLessThan(50);
  });

  it("hear nothing from a gateway on another database of the server", async () => {
    const [a, b] = await pair();
    const other = await open({ redisUrl: `${redis.url}/1` });
    other.keys.set("theirs", "x");
    await other.close();
    a.keys.set("ours", "ci");
    await eventually(() => [...b.keys.entries()]).toEqual([["ours", "ci"]]);
  });
});

describe("when Redis fails", () => {
  it("replicas go on, report it once, and catch up exactly when it comes back empty", async () => {
    const [a, b] = await pair();
    runTurns(a, 1);
    await a.owners.put("resp_before", OWNER);
    await expectTurns(1, b);
    await redis.stop();
    runTurns(a, 10);
    runTurns(b, 100);
    a.map("holds").set("main", "spent");
    await a.owners.put("resp_during", OWNER);
    await expectTurns(11, a);
    await sleep(1200);

    await redis.start();
    await expectTurns(111, a, b, await replica());
    await eventually(() => [a.levels(), b.levels()]).toEqual(Array(2).fill(["error", "info"]));
    expect(b.map("holds").get("main")).toBe("spent");
    expect([await b.owners.get("resp_before"), await b.owners.get("resp_during")]).toEqual([OWNER, OWNER]);
  });

  it("a replica starts without it, and brings what an earlier process could not send", async () => {
    await redis.stop();
    const earlier = await replica();
    runTurns(earlier, 3);
    await earlier.owners.put("resp_1", OWNER);
    await earlier.close();
    await replica(earlier.stateDir);
    await redis.start();
    const other = await replica();
    await expectTurns(3, other);
    await eventually(() => other.owners.get("resp_1")).toEqual(OWNER);
  });

  it("writes whose replies never came count once", async () => {
    const [a, b] = await pair();
    redis.freeze();
    runTurns(a, 5);
    await a.owners.put("resp_1", OWNER);
    await eventually(a.levels).toEqual(["error"]);
    redis.thaw();
    await eventually(a.levels).toEqual(["error", "info"]);
    await expectTurns(5, a, b);
  });

  it("replicas that lose only their news catch up", async () => {
    const [a, b] = await pair();
    await eventually(() => command("pubsub", "numsub", "turnpike:news:0")).toMatch(/\n2$/);
    command("client", "kill", "type", "pubsub");
    runTurns(a, 2);
    await expectTurns(2, b);
    await eventually(b.levels).toEqual(["error", "info"]);
  });

  it("a flushed Redis is filled again", async () => {
    const [a, b] = await pair();
    runTurns(a, 2);
    await expectTurns(2, b);
    await a.close();
    command("flushall");
    await expectTurns(2, await replica());
  });

  it("a Redis that is out of memory is one outage", async () => {
    const [a, b] = await pair();
    command("config", "set", "maxmemory", "1");
    runTurns(a, 2);
    await sleep(2000);
    command("config", "set", "maxmemory", "0");
    await expectTurns(2, b);
    await eventually(a.levels).toEqual(["error", "info"]);
  });

  it("neither an old snapshot nor an old disk brings a revoked key back", async () => {
    const [a, stale] = await pair();
    a.keys.set("hash", "ci");
    await eventually(() => stale.keys.get("hash")).toBe("ci");
    await stale.close();
    command("save");
    a.keys.delete("hash");
    await a.close();
    await redis.restart();

    const returned = await replica(stale.stateDir);
    const again = await replica(a.stateDir);
    await eventually(() => returned.keys.get("hash")).toBeUndefined();
    expect([again.keys.get("hash"), (await replica()).keys.get("hash")]).toEqual([undefined, undefined]);
  });

  it("a wrong password is reported and never shown, and the right one works", async () => {
    const guarded = await startRedis({ password: "right/p@ss" });
    onTestFinished(guarded.close);
    const wrong = await open({ redisUrl: `redis://:hunter2@127.0.0.1:${guarded.port}` });
    const refusal = await wrong.locks.run("login", async () => {}).catch((error) => error);
    const shown = inspect([wrong.logs, refusal], { depth: 9 });
    expect(shown).toContain("WRONGPASS");
    expect(shown).not.toContain("hunter2");
    expect((await open({ redisUrl: guarded.url })).logs).toEqual([]);
  });
});

describe("the lock", () => {
  it("has one holder across replicas, even when Redis restarts empty under it", async () => {
    const [a, b] = await pair();
    const release = await holdLock(a, "login");
    await redis.restart();
    await eventually(b.levels).toEqual(["error", "info"]);
    const taken = b.locks.run("login", async () => "taken");
    expect(await Promise.race([taken, sleep(4000, "waiting")])).toBe("waiting");
    await release();
    expect(await taken).toBe("taken");
  });

  it("is renewed for a slow holder", async () => {
    const release = await holdLock(await replica(), "login");
    command("pexpire", "turnpike:lock:login", "10000");
    await eventually(() => Number(command("pttl", "turnpike:lock:login"))).toBeGreaterThan(10_000);
    await release();
    expect(command("exists", "turnpike:lock:login")).toBe("0");
  });

  it("is refused while Redis is silent or down, and is free afterwards", async () => {
    const a = await replica();
    await a.locks.run("login", async () => {});
    let runs = 0;
    const refresh = () => a.locks.run("login", async () => ++runs);
    redis.freeze();
    await expect(refresh()).rejects.toThrow("Redis failed");
    await expect(refresh()).rejects.toThrow("Redis is down");
    redis.thaw();
    await eventually(a.levels).toEqual(["error", "info"]);
    expect(command("exists", "turnpike:lock:login")).toBe("0");
    expect(await refresh()).toBe(1);
  });
});
