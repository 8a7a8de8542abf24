import { setTimeout as sleep } from "node:timers/promises";
import type { Stores } from "@turnpike/core";
import { expect, it } from "vitest";
import { eventually, OWNER, TOMORROW } from "./fixtures.js";
import { sampleTurn } from "./sample-turn.js";

export const AWKWARD_NAMES = [
  "'); DROP TABLE turns;--",
  'a"b\\',
  "a:b *{}",
  "nul\0byte",
  "__proto__",
  "模型🙂",
  "007",
  "[1]",
];

/** What every implementation of `Stores` does. */
export function behavesLikeStores(open: () => Promise<Stores>) {
  it("gives the same map for a name, and keeps maps apart", async () => {
    const { map } = await open();
    map("a").set("kept", { n: 1 });
    map("a").set("gone", 2);
    map("a").delete("gone");
    expect([...map("a").entries()]).toEqual([["kept", { n: 1 }]]);
    expect(map("b").get("kept")).toBeUndefined();
  });

  it("lets the last of many quick writes win", async () => {
    const map = (await open()).map("a", { durable: true });
    for (let value = 0; value < 1000; value++) map.set("key", value);
    expect(map.get("key")).toBe(999);
  });

  it("expires an entry, even one that replaced a lasting one", async () => {
    const map = (await open()).map("holds");
    map.set("a", "lasting");
    map.set("a", "brief", 200);
    expect(map.get("a")).toBe("brief");
    await eventually(() => map.get("a")).toBeUndefined();
    expect([...map.entries()]).toEqual([]);
  });

  it("drops the least recently used entry of a bounded map", async () => {
    const map = (await open()).map("affinity", { maxEntries: 2 });
    map.set("a", 1);
    map.set("b", 2);
    map.get("a");
    map.set("c", 3);
    expect(Object.fromEntries(map.entries())).toEqual({ a: 1, c: 3 });
  });

  it("sums whole and fractional amounts, and ignores what is not a number", async () => {
    const { counters } = await open();
    for (const amount of [2, 0.5, Number.NaN, -1]) counters.add("cost", amount, TOMORROW);
    expect([counters.get("cost"), counters.get("other")]).toEqual([1.5, 0]);
  });

  it("starts a counter from zero after it expires", async () => {
    const { counters } = await open();
    counters.add("minute", 5, Date.now() + 50);
    await eventually(() => counters.get("minute")).toBe(0);
    counters.add("minute", 1, TOMORROW);
    expect(counters.get("minute")).toBe(1);
  });

  it("finds a response's latest owner, and none for an unknown id", async () => {
    const { owners } = await open();
    await owners.put("resp_1", { ...OWNER, unbilledModel: "small" });
    expect(await owners.get("resp_1")).toEqual({ ...OWNER, unbilledModel: "small" });
    await owners.put("resp_1", OWNER);
    expect(await owners.get("resp_1")).toEqual(OWNER);
    expect(await owners.get("resp_2")).toBeUndefined();
  });

  it("loses none of an owner's updates that run at once", async () => {
    const stores = await open();
    await stores.owners.put("resp_1", OWNER);
    await countTogether(stores, stores);
  });

  it("sums usage, flagging failed, estimated and unpriced turns", async () => {
    const { usage } = await open();
    expect(await usage.totals({ by: [] })).toEqual([]);
    usage.add(sampleTurn());
    usage.add(sampleTurn({ outcome: "failed", estimated: true }));
    usage.add(sampleTurn({ cost: undefined }));
    usage.add(sampleTurn({ cost: undefined, tokens: { input: 0, cached: 0, output: 0, reasoning: 0, total: 0 } }));
    expect(await usage.totals({ by: ["team"] })).toEqual([
      {
        team: "",
        turns: 4,
        failedTurns: 1,
        estimatedTurns: 1,
        unpricedTurns: 1,
        inputTokens: 30,
        cachedTokens: 12,
        outputTokens: 15,
        reasoningTokens: 6,
        totalTokens: 45,
        cost: 0.5,
      },
    ]);
  });

  it("groups usage by UTC month within a range of days, both ends included", async () => {
    const { usage } = await open();
    const times = ["01-30T23:59:59", "01-31T00:00:00", "01-31T23:59:59", "02-01T23:59:59", "02-02T00:00:00"];
    for (const time of times) usage.add(sampleTurn({ startedAt: Date.parse(`2026-${time}Z`) }));
    expect(await usage.totals({ by: ["month", "client"], from: "2026-01-31", to: "2026-02-01" })).toMatchObject([
      { month: "2026-01", client: "ci", turns: 2 },
      { month: "2026-02", client: "ci", turns: 1 },
    ]);
  });

  it("counts every turn when a client invents 25,000 model names", async () => {
    const { usage } = await open();
    for (let turn = 0; turn < 50_000; turn++) usage.add(sampleTurn({ model: `m${turn % 25_000}` }));
    expect(await usage.totals({ by: [] })).toMatchObject([{ turns: 50_000 }]);
  });

  it("keeps 1,000 names a day of models that used no tokens, and counts the rest without a name", async () => {
    const { usage } = await open();
    const [startedAt, tokens] = [Date.now(), { input: 0, cached: 0, output: 0, reasoning: 0, total: 0 }];
    for (let turn = 0; turn < 1500; turn++) usage.add(sampleTurn({ startedAt, tokens, model: `m${turn}` }));
    usage.add(sampleTurn({ startedAt, model: "used" }));
    usage.add(sampleTurn({ startedAt: startedAt + 86_400_000, tokens, model: "tomorrow" }));
    const totals = await usage.totals({ by: ["model"] });
    expect([totals.length, totals[0]]).toMatchObject([1003, { model: "", turns: 500 }]);
  });

  it("runs one holder of a lock at a time, and frees it when the work fails", async () => {
    const { locks } = await open();
    const steps: string[] = [];
    const failing = locks.run("login", async () => {
      await sleep(30);
      steps.push("first");
      throw new Error("refused");
    });
    const next = locks.run("login", async () => steps.push("second"));
    await expect(failing).rejects.toThrow("refused");
    expect(await next).toBe(2);
    expect(steps).toEqual(["first", "second"]);
    expect(await locks.run("a", () => locks.run("../b", async () => "both"))).toBe("both");
  });
}

/** Adds to the owner of `resp_1` ten times through each of these at once, and expects every addition to be there. */
export async function countTogether(...all: Stores[]) {
  const addOne = ({ owners }: Stores) =>
    owners.update("resp_1", (owner) => owner && { ...owner, countedOutput: (owner.countedOutput ?? 0) + 1 });
  await Promise.all(Array.from({ length: 10 }, () => all.map(addOne)).flat());
  for (const { owners } of all) {
    await eventually(() => owners.get("resp_1")).toEqual({ ...OWNER, countedOutput: 10 * all.length });
  }
}

export async function writeAwkwardNames({ map, counters, owners, usage }: Stores) {
  for (const name of AWKWARD_NAMES) {
    map(name, { durable: true }).set(name, name);
    counters.add(name, 1, TOMORROW);
    usage.add(sampleTurn({ clientId: name, model: name }));
    await owners.put(name, { clientId: name, accountId: name });
  }
  usage.add(sampleTurn({ clientId: "cut", model: "🙂".slice(0, 1) }));
}

export async function expectAwkwardNames({ map, counters, owners, usage }: Stores) {
  const totals = await usage.totals({ by: ["client", "model"] });
  expect(totals).toHaveLength(AWKWARD_NAMES.length + 1);
  for (const name of AWKWARD_NAMES) {
    expect([map(name).get(name), counters.get(name)]).toEqual([name, 1]);
    expect(await owners.get(name)).toEqual({ clientId: name, accountId: name });
    expect(totals).toContainEqual(expect.objectContaining({ client: name, model: name, turns: 1 }));
  }
}
