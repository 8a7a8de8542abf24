import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { behavesLikeStores, countTogether, expectAwkwardNames, writeAwkwardNames } from "../test/behaviour.js";
import { eventually, OWNER, open, TOMORROW, tempFolder, turnsIn } from "../test/fixtures.js";
import { sampleTurn } from "../test/sample-turn.js";
import { databaseIn, rowsIn } from "../test/sql.js";
import { purgeTime } from "./purge-time.js";

const DAY_MS = 86_400_000;

describe("openStores on SQLite", () => {
  behavesLikeStores(open);

  it("keeps durable maps, counters, owners and every usage row across a restart", async () => {
    const first = await open();
    first.keys.set("hash", "ci");
    first.map("holds").set("a", 1);
    first.counters.add("cost", 0.1, TOMORROW);
    void first.owners.put("resp_1", OWNER);
    for (let turn = 0; turn < 1234; turn++) first.usage.add(sampleTurn());
    await first.close();

    const second = await open({ stateDir: first.stateDir });
    second.counters.add("cost", 0.2, TOMORROW);
    expect([second.keys.get("hash"), second.map("holds").get("a")]).toEqual(["ci", undefined]);
    expect(second.counters.get("cost")).toBe(0.1 + 0.2);
    expect(await second.owners.get("resp_1")).toStrictEqual(OWNER);
    expect([await turnsIn(second), rowsIn(first.stateDir, "turns")]).toEqual([1234, 1234]);
    expect([...first.logs, ...second.logs]).toEqual([]);
  });

  it("gives users' text back as it was", async () => {
    const first = await open();
    await writeAwkwardNames(first);
    await first.close();
    await expectAwkwardNames(await open({ stateDir: first.stateDir }));
  });

  it("writes each fact of a turn to its own column", async () => {
    const { usage, close, stateDir } = await open();
    const failure = { blame: "upstream", status: 500 } as never;
    const attempts = [{ accountId: "b", failure }, { accountId: "a" }] as never;
    usage.add(sampleTurn({ startedAt: 1000, team: "red", outcome: "failed", estimated: true, failure, attempts }));
    await close();
    expect(databaseIn(stateDir).prepare("SELECT * FROM turns").all()).toEqual([
      {
        ...{ id: "req_1", started_at: 1000, call: "create", via: "http", client: "ci", team: "red", account: "a" },
        ...{ model: "small", outcome: "failed", first_output_ms: 12.5, waited_ms: 1, duration_ms: 40, cost: 0.25 },
        ...{ input_tokens: 10, cached_tokens: 4, output_tokens: 5, reasoning_tokens: 2, total_tokens: 15 },
        ...{ estimated: 1, failure: JSON.stringify(failure), attempts: JSON.stringify(attempts) },
        keep_until: 1000 + 90 * DAY_MS,
      },
    ]);
  });

  it("deletes rows past their retention, whoever opens the folder, and keeps their totals", async () => {
    const gateway = await open({ retentionDays: 200 });
    for (let turn = 0; turn < 900; turn++) gateway.usage.add(sampleTurn({ startedAt: Date.now() - 201 * DAY_MS }));
    gateway.usage.add(sampleTurn({ startedAt: Date.now() - 199 * DAY_MS }));
    await gateway.close();
    const forever = await open({ stateDir: gateway.stateDir, retentionDays: Number.POSITIVE_INFINITY });
    forever.usage.add(sampleTurn({ startedAt: 0 }));
    await forever.close();
    const command = await open({ stateDir: gateway.stateDir });
    await eventually(() => rowsIn(gateway.stateDir, "turns")).toBe(2);
    expect(await turnsIn(command)).toBe(902);
  });

  it("forgets an owner after the upstream has forgotten the response", async () => {
    const { owners, stateDir } = await open();
    await owners.put("resp_1", OWNER);
    vi.useFakeTimers({ toFake: ["Date", "performance"], shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    // The fake monotonic clock starts at zero, which looks like a step of the wall clock.
    purgeTime();
    vi.advanceTimersByTime(32 * DAY_MS);
    expect(await owners.get("resp_1")).toBeUndefined();
    await eventually(() => rowsIn(stateDir, "owners")).toBe(0);
  });

  it("sees that another process has billed a background response", async () => {
    const first = await open();
    await first.owners.put("resp_1", { ...OWNER, unbilledModel: "small" });
    const second = await open({ stateDir: first.stateDir });
    await second.owners.get("resp_1");
    await second.owners.put("resp_1", OWNER);
    expect(await first.owners.get("resp_1")).toEqual(OWNER);
  });

  it("sees that another process has given a response's id to another client", async () => {
    const first = await open();
    await first.owners.put("resp_1", OWNER);
    const second = await open({ stateDir: first.stateDir });
    await second.owners.get("resp_1");
    await second.owners.put("resp_1", { ...OWNER, clientId: "other" });
    expect(await first.owners.get("resp_1")).toEqual({ ...OWNER, clientId: "other" });
  });

  it("loses no update of an owner that two processes make at once", async () => {
    const first = await open();
    await first.owners.put("resp_1", OWNER);
    await countTogether(first, await open({ stateDir: first.stateDir }));
  });

  it("shows a running gateway the keys that a command makes and revokes", async () => {
    const { keys, stateDir } = await open();
    const making = await open({ stateDir });
    making.keys.set("hash", "ci");
    await making.close();
    await eventually(() => keys.get("hash")).toBe("ci");
    const revoking = await open({ stateDir });
    revoking.keys.delete("hash");
    await revoking.close();
    await eventually(() => keys.get("hash")).toBeUndefined();
  });

  it("lets only its user read the folder and the files", async () => {
    const { stateDir, locks } = await open({ stateDir: join(tempFolder(), "a b", "state") });
    await locks.run("login", async () => {});
    const stats = ["", ...readdirSync(stateDir, { recursive: true })].map((name) => statSync(`${stateDir}/${name}`));
    expect(stats.length).toBeGreaterThan(4);
    for (const stat of stats) expect(stat.mode & 0o777).toBe(stat.isDirectory() ? 0o700 : 0o600);
  });

  it("refuses a file of a newer version, and one that is no database", async () => {
    const { stateDir, close } = await open();
    await close();
    databaseIn(stateDir).exec("PRAGMA user_version = 99");
    await expect(open({ stateDir })).rejects.toThrow(/schema version 99.*Upgrade Turnpike/);
    const other = tempFolder();
    writeFileSync(join(other, "state.db"), "notes ".repeat(100));
    await expect(open({ stateDir: other })).rejects.toThrow("is not a SQLite database");
  });

  it.each(["http://:hunter2@127.0.0.1:1", "redis://:hunter2/x@127.0.0.1:1", "redis://:hunter2%@127.0.0.1:1"])(
    "refuses the Redis URL %s without quoting it",
    async (redisUrl) => {
      const shown = inspect(await open({ redisUrl }).catch((error) => error));
      expect(shown).toContain("The Redis URL is not valid");
      expect(shown).not.toContain("hunter2");
    },
  );
});
