import { chmodSync, chownSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { accountsOn, runTurnpike, scratchDir, startMock, writeConfig } from "../support/index.js";

const SERVICE = [4321, 4322] as const;

const ownerOf = (path) => [statSync(path).uid, statSync(path).gid];
const pathsIn = (folder) => readdirSync(folder, { recursive: true, encoding: "utf8" });
const notTheServices = (folder) => pathsIn(folder).filter((path) => `${ownerOf(join(folder, path))}` !== `${SERVICE}`);

/** A config of root's, whose empty `state` folder is the service user's. */
function installation(accounts) {
  const dir = scratchDir();
  writeConfig(dir, { accounts });
  mkdirSync(join(dir, "state"));
  chownSync(join(dir, "state"), ...SERVICE);
  return dir;
}

async function login(dir, id) {
  const bin = scratchDir({ codex: `#!/bin/sh\nprintf new > "$CODEX_HOME/auth.json"` });
  chmodSync(join(bin, "codex"), 0o755);
  expect((await runTurnpike(["login", id], { dir, env: { PATH: bin } })).code).toBe(0);
}

describe.runIf(process.getuid?.() === 0)("a command that root runs", () => {
  it("leaves a renewed login with its owner", async () => {
    const accounts = accountsOn(await startMock(), [{ id: "a", kind: "codex" }]);
    const [{ authFile }] = accounts;
    chownSync(authFile, ...SERVICE);
    await login(installation(accounts), "a");
    expect([readFileSync(authFile, "utf8"), ownerOf(authFile)]).toEqual(["new", SERVICE]);
  });

  it("gives a new login, and its new folder, to the owner of the state", async () => {
    const dir = installation(accountsOn(await startMock(), ["a"]));
    await login(dir, "work");
    expect(pathsIn(join(dir, "state"))).toEqual(["logins", "logins/work.json"]);
    expect([notTheServices(join(dir, "state")), ownerOf(join(dir, "turnpike.yaml"))]).toEqual([[], [0, 0]]);
  });

  it("gives a first config to the owner of its folder", async () => {
    const dir = scratchDir();
    chownSync(dir, ...SERVICE);
    await login(dir, "work");
    expect([pathsIn(dir).includes("turnpike.yaml"), notTheServices(dir)]).toEqual([true, []]);
  });

  it("leaves a refreshed login, the database and the lock file to the service", async () => {
    const mock = await startMock();
    const accounts = accountsOn(mock, [{ id: "a", kind: "codex" }]);
    const [{ authFile }] = accounts;
    const [dir, before] = [installation(accounts), readFileSync(authFile, "utf8")];
    chownSync(authFile, ...SERVICE);
    mock.account("a").expireAccessTokens();
    expect((await runTurnpike(["check"], { dir })).code).toBe(0);
    expect([readFileSync(authFile, "utf8") === before, ownerOf(authFile)]).toEqual([false, SERVICE]);
    expect(pathsIn(join(dir, "state"))).toEqual(expect.arrayContaining(["state.db", "locks"]));
    expect(notTheServices(join(dir, "state"))).toEqual([]);
  });
});
