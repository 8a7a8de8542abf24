import { describe, expect, it, onTestFinished, vi } from "vitest";
import {
  accountStatus,
  completed,
  failed,
  newTurn,
  overloaded,
  play,
  poolOf,
  saved,
  serve,
} from "../../test/fixtures.js";
import { createAdmin, healthOf } from "../index.js";

async function start({ prefix = "", pool = poolOf(accountStatus("a")) } = {}) {
  const totals = vi.fn(async () => [{ client: "ci", turns: 3 }]);
  const { observer, handle } = createAdmin({
    pool,
    health: (accounts) => healthOf({ accounts }),
    usage: { totals },
    isAdminKey: (key) => key === "admin-key",
  });
  const base = `${await serve(handle)}${prefix}/admin`;
  const call = (path, { method, ...headers } = {}) =>
    fetch(`${base}/api/${path}`, { method, headers: { authorization: "Bearer admin-key", ...headers } });
  const read = async (path) => (await call(path)).json();
  const ids = async (query) => (await read(`turns?${query}`)).turns.map(({ id }) => id);
  return { observer, pool, totals, base, call, read, ids };
}

describe("access", () => {
  it.each([
    [401, { authorization: "" }],
    [401, { authorization: "Bearer client-key" }],
    [401, { authorization: "admin-key" }],
    [403, { origin: "http://elsewhere.test" }],
    [403, { origin: "null" }],
    [403, { "sec-fetch-site": "same-site" }],
  ])("answers %i to %o, and does nothing", async (status, headers) => {
    const { call, pool } = await start();
    expect((await call("accounts", headers)).status).toBe(status);
    expect((await call("accounts/a/pause", { method: "POST", ...headers })).status).toBe(status);
    expect(pool.status()[0].state).toBe("ready");
  });

  it("takes its own page's calls, also through a proxy that rewrites Host", async () => {
    const { call, base } = await start();
    expect((await call("accounts", { origin: new URL(base).origin })).status).toBe(200);
    expect((await call("accounts", { origin: "https://public.test", "sec-fetch-site": "same-origin" })).status).toBe(
      200,
    );
  });

  it.each(["", "/llm"])("serves the page and all its files under the prefix '%s'", async (prefix) => {
    const { base, call } = await start({ prefix });
    const page = await fetch(base);
    expect(page.url).toBe(`${base}/`);
    expect(page.headers.get("content-security-policy")).toContain("default-src 'none'");
    const links = [...(await page.text()).matchAll(/(?:src|href)="(.+?)"/g)].map(([, link]) => new URL(link, page.url));
    const types = await Promise.all(links.map(async (link) => (await fetch(link)).headers.get("content-type")));
    expect(types.map((type) => type.split(";")[0]).sort()).toEqual(["image/svg+xml", "text/css", "text/javascript"]);
    expect((await call("accounts")).headers.get("cache-control")).toBe("no-store");
    expect((await fetch(`${base}/missing.js`)).status).toBe(404);
  });
});

describe("accounts and usage", () => {
  it.each(["a", "admin", "eu/west 100%"])("pauses, resumes and clears the account '%s'", async (id) => {
    const { call, read } = await start({ pool: poolOf(accountStatus(id, { state: "cooling" })) });
    const states = [];
    for (const action of ["clear", "pause", "resume"]) {
      await call(`accounts/${encodeURIComponent(id)}/${action}`, { method: "POST" });
      states.push((await read("accounts")).accounts[0].state);
    }
    expect(states).toEqual(["ready", "paused", "ready"]);
    expect((await call("accounts/nobody/pause", { method: "POST" })).status).toBe(404);
  });

  it("hands the store the dimensions and days", async () => {
    const { read, totals } = await start();
    expect(await read("usage?by=client,+day&from=2026-01-01&to=")).toEqual({ totals: [{ client: "ci", turns: 3 }] });
    expect(totals).toHaveBeenCalledWith({ by: ["client", "day"], from: "2026-01-01" });
  });

  it.each([
    ["usage?by=colour", "one of client, team"],
    ["usage?from=2026-02-30", "YYYY-MM-DD"],
    ["usage?to=yesterday", "YYYY-MM-DD"],
    ["usage?from=2026-03-02&to=2026-03-01", "on or before 2026-03-01"],
    ["turns?offset=-1", "from 0 to"],
    ["turns?limit=501", "from 1 to 500"],
    ["series?range=constructor", "one of 5m, 1h, 24h"],
  ])("refuses %s and says what fits", async (path, advice) => {
    const response = await (await start()).call(path);
    expect(response.status).toBe(400);
    expect((await response.json()).error.message).toContain(advice);
  });
});

describe("turns", () => {
  it("shows a running turn's attempts without its content or credentials, then its end", async () => {
    const { observer, read } = await start();
    const turn = newTurn({ model: "m".repeat(5000) });
    observer.started(turn);
    turn.record.beginAttempt("a").failure = overloaded.with({ headers: { cookie: "SECRET" } });
    turn.record.beginAttempt("b");
    turn.record.note({ socket: "new", credentials: "SECRET" });
    const live = await read("turns");
    const attempts = [{ failure: { reason: "overloaded" } }, { accountId: "b", socket: "new" }];
    expect(live).toMatchObject({ running: 1, turns: [{ outcome: "running", model: "m".repeat(128), attempts }] });
    expect(JSON.stringify(live)).not.toContain("SECRET");

    observer.ended(saved({ id: turn.id }), turn);
    expect(await read("turns")).toMatchObject({ running: 0, turns: [{ outcome: "completed", saved: true }] });
    expect((await read(`turns/${turn.id}`)).turn.saved).toBe(true);
  });

  it("forgets old turns, but keeps saved and failed ones through a flood of good ones", async () => {
    const { observer, call, ids } = await start();
    play(observer, completed({ id: "old" }), saved({ id: "rescued" }), failed({ id: "lost" }));
    for (let n = 1; n <= 1000; n++) play(observer, completed({ id: `req_${n}`, startedAt: Date.now() + n }));
    expect((await call("turns/old")).status).toBe(404);
    expect(await ids("limit=2")).toEqual(["req_1000", "req_999"]);
    expect(await ids("show=saved")).toEqual(["rescued"]);
    expect(await ids("show=failed")).toEqual(["lost"]);
    expect(await ids("search=+RESCUED+")).toEqual(["rescued"]);
  });
});

describe("series", () => {
  it("sums each step, and lets steps go as they leave the range", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => vi.useRealTimers());
    const { observer, read } = await start();
    for (let n = 1; n <= 100; n++) play(observer, completed({ firstOutputMs: n * 10 }));
    vi.advanceTimersByTime(10_000);
    play(observer, saved(), failed());

    const { points, total } = await read("series?range=5m");
    expect(points.map(({ turns }) => turns)).toEqual([100, 0, 2]);
    expect(total).toMatchObject({ turns: 102, saved: 1, failed: 1, inputTokens: 1010, outputTokens: 505 });
    expect(points[0].firstOutputP50Ms).toSatisfy((ms) => ms >= 500 && ms <= 525);
    expect(points[0].firstOutputP95Ms).toSatisfy((ms) => ms >= 950 && ms <= 998);

    vi.advanceTimersByTime(300_000);
    const later = await read("series?range=5m");
    expect(later.points).toHaveLength(60);
    expect(later.total.turns).toBe(0);
    expect((await read("series?range=1h")).total.turns).toBe(102);
  });

  it("survives a clock that is set back", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => vi.useRealTimers());
    const { observer, read } = await start();
    vi.setSystemTime(Date.now() - 60_000);
    play(observer, completed());
    expect((await read("series")).total.turns).toBe(1);
  });
});
