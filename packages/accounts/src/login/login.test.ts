import { lstatSync, mkdtempSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { rename } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createGate, faults, startMockUpstream } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { createAccount, createNetwork } from "../index.js";

// Permissions cannot make a save fail for root.
vi.mock("node:fs/promises", async (original) => {
  const real = await original();
  return { ...real, rename: vi.fn(real.rename) };
});

async function setUp(expiresInSeconds) {
  const mock = await startMockUpstream({ flavor: "codex" });
  const directory = mkdtempSync(join(tmpdir(), "turnpike-login-"));
  const network = createNetwork();
  onTestFinished(async () => {
    await mock.close();
    await network.close();
    rmSync(directory, { recursive: true });
  });
  const a = mock.account("a");
  const path = join(directory, "auth.json");
  const logIn = (expiresInSeconds) => {
    const json = a.authFile({ expiresInSeconds });
    writeFileSync(path, JSON.stringify({ ...json, other: [1], tokens: { ...json.tokens, more: 2 } }));
    return json.tokens.access_token;
  };
  const logger = { info: vi.fn(), warn: vi.fn(), error: vi.fn() };
  const settings = { id: "a", kind: "codex", baseUrl: a.baseUrl, tokenUrl: mock.tokenUrl, authFile: path };
  return {
    a,
    path,
    logger,
    logIn,
    first: logIn(expiresInSeconds),
    make: (changes, locks) => createAccount({ ...settings, ...changes }, { network, locks, logger, env: {} }),
    saved: () => JSON.parse(readFileSync(path, "utf8")),
    refreshes: () => mock.calls.filter(({ kind }) => kind === "token").length,
  };
}

const tokenOf = async (account) => (await account.credentials()).headers.authorization.slice("Bearer ".length);
const onRefresh = (fault) => faults.onCall("token", fault);

describe("a login", () => {
  it("reads no file while its token is fresh", async () => {
    const { make, path, first } = await setUp(3600);
    const account = make();
    rmSync(path);
    const { headers } = await account.credentials();
    expect(headers).toEqual({ authorization: `Bearer ${first}`, "chatgpt-account-id": "chatgpt-a" });
  });

  it.each([-1, 60])("is refreshed once for 30 turns on three accounts, with %i s left", async (seconds) => {
    const { make, path, first, saved, refreshes } = await setUp(seconds);
    symlinkSync(path, `${path}.link`);
    const accounts = [make({ authFile: `${path}.link` }), make(), make()];
    const use = async (index) => [await tokenOf(accounts[index % 3]), saved().tokens.access_token];
    const seen = await Promise.all(Array.from({ length: 30 }, (_, index) => use(index)));
    expect(new Set(seen.flat()).size).toBe(1);
    expect(seen[0][0]).not.toBe(first);
    expect(refreshes()).toBe(1);
    expect(saved()).toMatchObject({ auth_mode: "chatgpt", other: [1], tokens: { more: 2, account_id: "chatgpt-a" } });
    expect([statSync(path).mode & 0o777, lstatSync(`${path}.link`).isSymbolicLink()]).toEqual([0o600, true]);
  });

  it("takes what the last holder of the lock wrote", async () => {
    const { make, logIn, refreshes } = await setUp(-1);
    let theirs = "";
    const run = (_name, work) => {
      theirs = logIn();
      return work();
    };
    expect([await tokenOf(make({}, { run })), refreshes()]).toEqual([theirs, 0]);
  });

  it("after a 401 takes what Codex wrote, and refreshes only if that is refused too", async () => {
    const { make, logIn, refreshes } = await setUp(3600);
    const account = make();
    const theirs = logIn();
    expect(await account.renew((await account.credentials()).fingerprint)).toBe(true);
    expect([await tokenOf(account), refreshes()]).toEqual([theirs, 0]);
    const { fingerprint } = await account.credentials();
    expect(await Promise.all([account.renew(fingerprint), account.renew(fingerprint)])).toEqual([true, true]);
    expect(refreshes()).toBe(1);
  });

  it("does not overwrite a login that was made during the refresh", async () => {
    const { a, make, logIn, saved } = await setUp(-1);
    const gate = createGate();
    a.once(onRefresh(faults.hold(gate)));
    const token = tokenOf(make());
    await gate.reached;
    const theirs = logIn();
    gate.release();
    expect([await token, saved().tokens.access_token]).toEqual([theirs, theirs]);
  });

  it("keeps tokens that could not be saved, across a reload, and saves them later", async () => {
    const { make, first, saved, logger, refreshes } = await setUp(-1);
    rename.mockRejectedValueOnce(Object.assign(new Error(), { code: "ENOSPC" }));
    const token = await tokenOf(make());
    expect([saved().tokens.access_token, logger.error.mock.calls[0][0].code]).toEqual([first, "ENOSPC"]);
    expect([await tokenOf(make()), saved().tokens.access_token, refreshes()]).toEqual([token, token, 1]);
  });

  it("spends nothing without the lock, and goes on only while its token is valid", async () => {
    const { make, first, logIn, refreshes } = await setUp(60);
    const locks = { run: () => Promise.reject(new Error("down")) };
    expect(await tokenOf(make({}, locks))).toBe(first);
    logIn(-1);
    await expect(make({}, locks).credentials()).rejects.toMatchObject({ reason: "unavailable" });
    expect(refreshes()).toBe(0);
  });

  it("goes on with a valid token while the token endpoint hangs", async () => {
    const { a, make, first } = await setUp(60);
    a.once(onRefresh(faults.stall()));
    expect(await tokenOf(make())).toBe(first);
  });

  it.each([
    { status: 401 },
    { status: 400, code: "refresh_token_expired" },
    { status: 400, body: '{"error":"invalid_grant"}' },
  ])("ends at %j, until someone logs in again", async (error) => {
    const { a, make, logIn, refreshes } = await setUp(-1);
    a.once(onRefresh(faults.error(error)));
    const account = make();
    await expect(account.credentials()).rejects.toMatchObject({ blame: "account", reason: "unauthorized" });
    await expect(account.credentials()).rejects.toThrow("codex login");
    const theirs = logIn();
    expect([await tokenOf(account), refreshes()]).toEqual([theirs, 1]);
  });

  it.each([
    ["upstream", faults.error({ status: 503 })],
    ["upstream", faults.error({ status: 400 })],
    ["route", faults.reset()],
  ])("blames the %s for a fault that passes (%#)", async (blame, fault) => {
    const { a, make, first } = await setUp(-1);
    a.once(onRefresh(fault));
    const account = make();
    await expect(account.credentials()).rejects.toMatchObject({ blame });
    expect(await tokenOf(account)).not.toBe(first);
  });

  it("tries a failed refresh again after 10 s, whatever the system clock does", async () => {
    const { a, make, first, refreshes } = await setUp(200);
    vi.useFakeTimers({ toFake: ["Date", "performance"] });
    onTestFinished(() => void vi.useRealTimers());
    a.once(onRefresh(faults.error({ status: 503 })));
    const account = make();
    await tokenOf(account);
    vi.setSystemTime(Date.now() + 40_000);
    expect([await tokenOf(account), refreshes()]).toEqual([first, 1]);
    vi.setSystemTime(Date.now() - 60_000);
    vi.advanceTimersByTime(11_000);
    expect(await tokenOf(account)).not.toBe(first);
  });

  it("polls its quota, renewing a token that is refused", async () => {
    const { a, make, refreshes } = await setUp(3600);
    a.set({ quota: { usedPercent: 97, resetsAt: 4_000_000_000 } }).expireAccessTokens();
    const [primary] = await make().pollQuota(new AbortController().signal);
    expect(primary).toMatchObject({ name: "primary", usedPercent: 97, resetsAt: 4_000_000_000_000 });
    expect(refreshes()).toBe(1);
  });
});
