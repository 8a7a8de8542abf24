import { readFileSync } from "node:fs";
import type { GatewayOptions } from "@turnpike/server";
import { waitFor } from "@turnpike/testkit";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { startGateway, type TestGateway } from "../support/index.js";

export const fixture = (name: string): Buffer => readFileSync(new URL(name, import.meta.url));

/** The keys that version 0.1.0 made for the fixtures, and what it reported of its own state. See capture.js. */
export const captured = JSON.parse(fixture("captured.json").toString());

const DAY_MS = 86_400_000;

type State = Pick<GatewayOptions, "stateDir" | "redis">;

export async function startOn(state: State): Promise<TestGateway> {
  const accounts = captured.accounts.map(({ id }) => id);
  const gateway = await startGateway({ ...captured.settings, ...state, accounts, clients: [], admin: {} });
  await waitFor(async () => (await gateway.fetch("/readyz")).ok);
  return gateway;
}

export const askAs = async (gateway: TestGateway, name: string, body = {}) =>
  (await gateway.connect({ key: captured.keys[name], via: "sse" })).turn({ model: "small", input: "hi", ...body });

const getAs = (gateway: TestGateway, name: string, path: string) =>
  gateway.fetch(path, { headers: { authorization: `Bearer ${captured.keys[name]}` } });

export const readAdmin = async (gateway: TestGateway, path: string) =>
  (await getAs(gateway, "admin", `/admin/api/${path}`)).json();

/** Tests what the disk and Redis both hold. In the caller's file, each test starts at the time of the capture. */
export function itOpensWhole(restore: () => State | Promise<State>): void {
  beforeEach(() => void vi.useFakeTimers({ toFake: ["Date"], now: captured.at, shouldAdvanceTime: true }));
  afterEach(() => void vi.useRealTimers());
  const start = async () => startOn(await restore());

  it("keeps keys, their limits and a revocation", async () => {
    const gateway = await start();
    expect((await askAs(gateway, "open")).status).toBe(200);
    expect((await askAs(gateway, "revoked")).status).toBe(401);
    expect((await askAs(gateway, "admin")).status).toBe(401);
    expect((await askAs(gateway, "limited", { model: "large" })).error?.code).toBe("model_not_allowed");
  });

  it("keeps a pause, and the end of another", async () => {
    const { accounts } = await readAdmin(await start(), "accounts");
    expect(accounts.filter(({ state }) => state === "paused").map(({ id }) => id)).toEqual(["paused"]);
  });

  it("keeps the counts of requests, and of budgets in tokens and money until their periods end", async () => {
    const gateway = await start();
    const statuses = (...names) => Promise.all(names.map(async (name) => (await askAs(gateway, name)).status));
    expect(await statuses("limited", "daily", "monthly", "member")).toEqual([429, 429, 429, 429]);
    vi.setSystemTime(captured.at + DAY_MS);
    expect(await statuses("limited", "daily", "monthly", "member")).toEqual([200, 200, 429, 429]);
  });

  it("keeps the usage totals", async () => {
    const { totals } = await readAdmin(await start(), "usage?by=day,client,team,account,model");
    expect(totals).toMatchObject(captured.totals);
  });

  it.each(["stored", "background"])("keeps the client and the account of a %s response", async (kind) => {
    const gateway = await start();
    // This mock never made the response, so only its list of calls shows who got through.
    const asked = () => gateway.mock.calls.filter(({ path }) => path.includes(captured.responses[kind]));
    await getAs(gateway, "daily", `/v1/responses/${captured.responses[kind]}`);
    expect(asked()).toEqual([]);
    await getAs(gateway, "open", `/v1/responses/${captured.responses[kind]}`);
    expect(asked().map(({ account }) => account)).toEqual(["main"]);
  });

  it("lets no key or revocation run out in ten years", async () => {
    vi.setSystemTime(captured.at + 3650 * DAY_MS);
    const gateway = await start();
    expect([(await askAs(gateway, "member")).status, (await askAs(gateway, "revoked")).status]).toEqual([200, 401]);
  });
}
