import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { startChild } from "../../test/child.js";
import { eventually, OWNER, open, tempFolder, turnsIn } from "../../test/fixtures.js";
import { sampleTurn } from "../../test/sample-turn.js";
import { databaseIn, rowsIn } from "../../test/sql.js";

/** A state folder that cannot be made, because a file is in its way. */
function blockedFolder() {
  const obstacle = join(tempFolder(), "obstacle");
  writeFileSync(obstacle, "");
  return { stateDir: join(obstacle, "state"), unblock: () => rmSync(obstacle) };
}

describe("several processes on one folder", () => {
  it("lose nothing when they start and write at once", async () => {
    const stateDir = tempFolder();
    const work = async (name: string) => {
      const child = await startChild(stateDir);
      for (let round = 0; round < 100; round++) {
        await child.ask("turns 50");
        await child.ask(`own ${name}${round}`);
      }
      await child.ask("close");
    };
    await Promise.all(["a", "b", "c"].map(work));
    const stores = await open({ stateDir });
    expect([rowsIn(stateDir, "turns"), await turnsIn(stores)]).toEqual([15_000, 15_000]);
    expect([rowsIn(stateDir, "owners"), stores.counters.get("tokens")]).toEqual([300, 15 * 15_000]);
  });

  it("keep, after kill -9, what was written in the background and an owner that was just put", async () => {
    const stateDir = tempFolder();
    const child = await startChild(stateDir);
    await child.ask("turns 100");
    await eventually(() => [rowsIn(stateDir, "turns"), rowsIn(stateDir, "daily_totals")]).toEqual([100, 1]);
    await child.ask("own resp_1");
    await child.kill();
    const stores = await open({ stateDir });
    expect([await turnsIn(stores), stores.counters.get("tokens")]).toEqual([100, 1500]);
    expect(await stores.owners.get("resp_1")).toEqual(OWNER);
  });

  it("wait for a lock until its holder is killed", async () => {
    const { stateDir, locks } = await open();
    const child = await startChild(stateDir);
    await child.ask("lock login");
    const taken = locks.run("login", async () => "taken");
    expect(await Promise.race([taken, sleep(300, "waiting")])).toBe("waiting");
    await child.kill();
    expect(await taken).toBe("taken");
    await (await startChild(stateDir)).ask("lock login");
  });

  it("go on while one keeps the write lock, and write afterwards", async () => {
    const { stateDir, owners } = await open();
    const shell = databaseIn(stateDir);
    shell.exec("BEGIN IMMEDIATE");
    await owners.put("resp_1", OWNER);
    expect(await owners.get("resp_1")).toEqual(OWNER);
    shell.exec("COMMIT");
    await eventually(() => rowsIn(stateDir, "owners")).toBe(1);
  });

  it("wait at close for a writer that has long been in the way", async () => {
    const stateDir = tempFolder();
    const child = await startChild(stateDir);
    await child.ask("own resp_1");
    const shell = databaseIn(stateDir);
    shell.exec("BEGIN IMMEDIATE");
    await child.ask("turns 50");
    await expect.poll(() => child.ask("levels"), { timeout: 15_000 }).toEqual(["error"]);
    const closed = child.ask("close");
    await sleep(300);
    shell.exec("COMMIT");
    await closed;
    expect(rowsIn(stateDir, "turns")).toBe(50);
  });
});

describe("a failing disk", () => {
  it.runIf(process.platform === "linux")("is reported once when files cannot grow, and loses no row", async () => {
    const stateDir = tempFolder();
    const child = await startChild(stateDir);
    const limitFiles = (bytes: string) => execFileSync("prlimit", [`--pid=${child.pid}`, `--fsize=${bytes}:`]);
    await child.ask("own resp_1");
    limitFiles("1");
    await child.ask("turns 700");
    await child.ask("own resp_2");
    await sleep(800);
    expect(await child.ask("levels")).toEqual(["error"]);
    expect(rowsIn(stateDir, "turns")).toBe(0);

    limitFiles("unlimited");
    await eventually(() => [rowsIn(stateDir, "turns"), rowsIn(stateDir, "owners")]).toEqual([700, 2]);
    await eventually(() => child.ask("turns 1").then(() => child.ask("levels"))).toEqual(["error", "info"]);
  });

  it("still gives its keys when it is read-only at the start, and takes the rows later", async () => {
    const stateDir = join(tempFolder(), "my state");
    const file = join(stateDir, "state.db");
    const earlier = await open({ stateDir });
    earlier.keys.set("hash", "ci");
    await earlier.close();
    for (const suffix of ["-wal", "-shm"]) rmSync(file + suffix, { force: true });
    // Root may write anywhere, so the child then runs as nobody.
    const userId = process.getuid?.() === 0 ? 65534 : undefined;
    if (userId) for (const path of [join(stateDir, ".."), stateDir, file]) chownSync(path, userId, userId);
    chmodSync(file, 0o400);
    chmodSync(stateDir, 0o500);

    const child = await startChild(stateDir, userId);
    await child.ask("turns 3");
    const seen = [await child.ask("key hash"), await child.ask("levels")];
    chmodSync(stateDir, 0o700);
    chmodSync(file, 0o600);
    expect(seen).toEqual(["ci", ["error"]]);
    await child.ask("close");
    expect(rowsIn(stateDir, "turns")).toBe(3);
  });

  it("bounds the rows that wait, says how many were lost, and keeps the totals whole", async () => {
    const { stateDir, unblock } = blockedFolder();
    const stores = await open({ stateDir });
    const turn = sampleTurn();
    for (let count = 0; count < 100_007; count++) stores.usage.add(turn);
    expect(await turnsIn(stores)).toBe(100_007);
    await expect(stores.locks.run("login", async () => {})).rejects.toThrow("ENOTDIR");
    unblock();
    await stores.close();
    expect(rowsIn(stateDir, "turns")).toBe(100_000);
    expect(stores.logs.filter(({ level }) => level === "warn")).toMatchObject([{ fields: { lostRows: 7 } }]);
    expect(await turnsIn(await open({ stateDir }))).toBe(100_007);
  });

  it.each(["removed", "replaced"])("reports a database that is %s while it is open", async (fate) => {
    const { stateDir, logs } = await open();
    rmSync(stateDir, { recursive: true });
    if (fate === "replaced") await open({ stateDir });
    await eventually(() => logs).toMatchObject([
      { level: "error", message: expect.stringContaining("removed or replaced") },
    ]);
  });

  it("makes close reject when a revocation could not be saved", async () => {
    const { keys, close } = await open({ stateDir: blockedFolder().stateDir });
    keys.delete("hash");
    await expect(close()).rejects.toThrow("could not be saved");
  });
});
