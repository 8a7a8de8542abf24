import { readFileSync } from "node:fs";
import { openStores } from "@turnpike/stores";
import { errors, faults, type TurnResult, waitFor } from "@turnpike/testkit";
import { Redis } from "ioredis";
import { describe, expect, it, onTestFinished } from "vitest";
import {
  bytesUnder,
  following,
  historyMetric,
  PERSIST,
  questionsSeen,
  TWO_CLIENTS,
} from "../test/conversations/persisted.js";
import { ADMIN_KEY, scratchDir, startGateway, startMock } from "../test/support/index.js";
import { startRedis } from "./support/redis-server.js";

const NOT_FOUND = "previous_response_not_found";
const MIB = 2 ** 20;

/** One Redis and one upstream, and a way to start replicas on them. */
async function startCluster(shared = {}) {
  const [redis, mock] = await Promise.all([startRedis(), startMock()]);
  onTestFinished(() => redis.close());
  const startReplica = async (own = {}) => {
    const stateDir = scratchDir();
    const settings = { accounts: ["a", "b"], history: PERSIST, redis: redis.url, stateDir, mock };
    const gateway = await startGateway({ ...settings, ...shared, ...own });
    const client = await gateway.connect();
    return { ...gateway, stateDir, say: (parent, text, store = false) => client.turn(following(parent, text, store)) };
  };
  const count = (what) => Number(redis.command("hlen", `turnpike:history:${what}`));
  return { redis, mock, startReplica, count };
}

describe("history in Redis", () => {
  it.each([true, false])(
    "saves a follow-up on another replica once its account has failed, with store: %s",
    async (store) => {
      const { mock, startReplica } = await startCluster();
      const [one, two] = [await startReplica(), await startReplica()];
      const first = await one.say(undefined, "one", store);
      one.a.always(faults.error(errors.spent()));
      const second = await two.say(first, "two", store);
      expect([second.text, questionsSeen(mock)]).toEqual(["Hello from b.", ["one", "two"]]);
      await one.say(second, "three", store);
      expect(questionsSeen(mock)).toEqual(["one", "two", "three"]);
    },
  );

  it.each([PERSIST, undefined])("leaves a prompt in no command and no file, with %o", async (history) => {
    const marker = "MARKER-7f3a9c";
    const { redis, startReplica, count } = await startCluster({ history });
    const watcher = new Redis(redis.url, { lazyConnect: true });
    const monitor = await watcher.monitor();
    onTestFinished(() => monitor.disconnect());
    const heard: string[] = [];
    monitor.on("monitor", (_time, words) => heard.push(words.join(" ")));
    const { a, say, close, stateDir } = await startReplica();
    a.always(faults.answer({ text: marker }));
    await say(await say(undefined, marker, true), marker);
    await close();
    redis.command("echo", "the end");
    await waitFor(() => heard.some((line) => line.includes("the end")));
    expect(heard.some((line) => line.includes("turnpike:owner:"))).toBe(true);
    expect([heard.join().includes(marker), bytesUnder(stateDir).includes(marker)]).toEqual([false, false]);
    expect(count("content")).toBe(history ? 2 : 0);
  });

  it("loads 3 turns and 300 in the same two round trips", async () => {
    const { redis, mock, startReplica } = await startCluster();
    const writer = await startReplica();
    const readsFor = async (turns) => {
      let last: TurnResult | undefined;
      for (let turn = 0; turn < turns; turn++) last = await writer.say(last, `turn ${turn}`);
      const reader = await startReplica();
      const monitor = await new Redis(redis.url, { lazyConnect: true }).monitor();
      const heard: string[] = [];
      monitor.on("monitor", (_time, words, source) => source !== "lua" && heard.push(words.join(" ")));
      await reader.say(last, "and now?");
      expect(questionsSeen(mock)).toHaveLength(turns + 1);
      redis.command("echo", "the end");
      await waitFor(() => heard.some((line) => line.includes("the end")));
      monitor.disconnect();
      // A look-up names the chain, and a read is the only call that is no script.
      return heard.filter((line) => /^hmget turnpike:history| chain \S+$/.test(line)).length;
    };
    expect([await readsFor(3), await readsFor(300)]).toEqual([2, 2]);
  });

  it.each([
    ["maxSize", { maxSize: "4MiB" }, "0"],
    ["half of maxmemory", {}, String(12 * MIB)],
  ])("is filled to %s while keys and locks go on working", async (_name, settings, maxmemory) => {
    const { redis, startReplica } = await startCluster({ history: { ...PERSIST, ...settings } });
    redis.command("config", "set", "maxmemory", maxmemory);
    const [{ say, logs, fetch }, other] = [await startReplica(), await startReplica()];
    const stores = await openStores({ stateDir: scratchDir(), redisUrl: redis.url, logger: console });
    onTestFinished(() => stores.close());
    const answers = [];
    for (let index = 0; index < 100; index++) {
      const answering = say(undefined, String(index).padEnd(200_000));
      expect(await stores.locks.run("login", async () => index)).toBe(index);
      answers.push(await answering);
    }
    const asAdmin = { authorization: `Bearer ${ADMIN_KEY}`, "content-type": "application/json" };
    const made = await fetch("/admin/api/keys", { method: "POST", headers: asAdmin, body: '{"id":"new"}' });
    const headers = { authorization: `Bearer ${(await made.json()).key}` };
    await waitFor(async () => (await other.fetch("/v1/models", { headers })).ok);
    const bytes = Number(redis.command("get", "turnpike:history:bytes"));
    const bound = settings.maxSize ? 4 * MIB : 6 * MIB;
    expect([bytes <= bound, bytes > bound - MIB]).toEqual([true, true]);
    expect(logs.filter(({ level }) => level === "error")).toEqual([]);
    expect((await other.say(answers[0], "more")).error.code).toBe(NOT_FOUND);
    expect((await other.say(answers[99], "more")).error).toBeUndefined();
  });

  it("keeps a live conversation's early turns past the retention, and then nothing", async () => {
    const { redis, mock, startReplica, count } = await startCluster({ history: { ...PERSIST, retention: "2s" } });
    const [one, two] = [await startReplica(), await startReplica()];
    const idle = await one.say(undefined, "idle");
    let [last, turns] = [await one.say(undefined, "first"), 1];
    await waitFor(async () => {
      last = await one.say(last, "more");
      return count("content") === ++turns;
    });
    expect((await two.say(idle, "hello?")).error.code).toBe(NOT_FOUND);
    await two.say(last, "last");
    expect([questionsSeen(mock)[0], questionsSeen(mock).length]).toEqual(["first", turns + 1]);
    await Promise.all([one.close(), two.close()]);
    await waitFor(() => redis.command("keys", "turnpike:history:*") === "");
  });

  it("erases a deleted response, and no replica goes on from it", async () => {
    const { redis, startReplica } = await startCluster();
    const [one, two] = [await startReplica(), await startReplica()];
    const first = await one.say(undefined, "one");
    expect((await two.fetch(`/v1/responses/${first.responseId}`, { method: "DELETE" })).status).toBe(200);
    expect(redis.command("hvals", "turnpike:history:content")).toBe("");
    expect((await one.say(first, "two")).error?.code).toBe(NOT_FOUND);
  });

  it.each([PERSIST, undefined])(
    "has told the other replicas of a deletion when it answers, with %o",
    async (history) => {
      const { startReplica } = await startCluster({ history });
      const [one, two] = [await startReplica(), await startReplica()];
      for (let round = 0; round < 10; round++) {
        const first = await one.say(undefined, "one", true);
        await two.fetch(`/v1/responses/${first.responseId}`, { method: "DELETE" });
        expect((await one.say(first, "two", true)).error?.code).toBe(NOT_FOUND);
      }
    },
  );

  it("lets a client that fills it push out only its own conversations", async () => {
    const { mock, startReplica, count } = await startCluster({
      clients: TWO_CLIENTS,
      history: { ...PERSIST, maxSize: "1MiB" },
    });
    const one = await startReplica();
    const quiet = await one.say(await one.say(undefined, "one"), "two");
    const busy = await one.connect({ key: TWO_CLIENTS[1].key });
    for (let index = 0; index < 20; index++) {
      const first = await busy.turn(following(undefined, String(index).padEnd(100_000)));
      await busy.turn(following(first, "more"));
    }
    await (await startReplica()).say(quiet, "three");
    expect(questionsSeen(mock)).toEqual(["one", "two", "three"]);
    expect(count("content")).toBeLessThan(24);
  });

  it.each([
    ["frozen", (redis) => redis.freeze(), (redis) => redis.thaw()],
    ["down", (redis) => redis.stop(), (redis) => redis.start()],
    [
      "full",
      (redis) => redis.command("config", "set", "maxmemory", "1"),
      (redis) => redis.command("config", "set", "maxmemory", "0"),
    ],
    ["short of a key", (redis) => redis.command("del", "turnpike:history:content"), () => {}],
  ])("serves from memory while Redis is %s, and saves it all afterwards", async (_name, harm, mend) => {
    const { redis, mock, startReplica, count } = await startCluster();
    const one = await startReplica();
    let last = await one.say(undefined, "first");
    await harm(redis);
    for (let turn = 0; turn < 5; turn++) last = await one.say(last, "meanwhile");
    expect(questionsSeen(mock)).toHaveLength(6);
    await mend(redis);
    let turns = 6;
    await waitFor(async () => {
      last = await one.say(last, "after");
      return count("content") === ++turns;
    });
    const two = await startReplica();
    await two.say(last, "last");
    expect([questionsSeen(mock).length, await historyMetric(two, "loads_total")]).toEqual([turns + 1, 1]);
  });

  it("works for the documented Redis user", async () => {
    const { redis, mock, startReplica } = await startCluster();
    const acl = /^ACL SETUSER .*/m.exec(readFileSync(new URL("../docs/state.md", import.meta.url), "utf8"))[0];
    redis.command(...acl.split(" "));
    const asUser = { redis: redis.url.replace("//", "//turnpike:PASSWORD@") };
    await (await startReplica(asUser)).say(await (await startReplica(asUser)).say(undefined, "one"), "two");
    expect(questionsSeen(mock)).toEqual(["one", "two"]);
  });
});
