import { describe, expect, it } from "vitest";
import { accountsOn, runTurnpike, spawnGateway, startMock } from "../support/index.js";

const HI = { input: "hi" };

/** A running gateway, a socket on a key that was made with these flags, and a way to change the config under them. */
async function keyMadeWith(flags) {
  const mock = await startMock();
  const config = {
    accounts: accountsOn(mock, ["a", "b"]),
    teams: [{ id: "web", budgets: [{ per: "day", tokens: 1_000_000 }] }],
    prices: { "mock-model": { input: 1, output: 1 } },
  };
  const gateway = await spawnGateway({ config });
  const run = (line) => runTurnpike(line.split(" "), { dir: gateway.dir });
  const key = (await run(`keys create laptop ${flags}`)).stdout.trim();
  const overHttp = await gateway.connect({ key, via: "sse" });
  await expect.poll(async () => (await overHttp.turn(HI)).status, { timeout: 15_000 }).toBe(200);
  const change = (changes) => gateway.reload({ ...config, ...changes });
  return { ...gateway, mock, run, change, overHttp, socket: await gateway.connect({ key }) };
}

describe("a generated key", () => {
  it("is refused while its team is gone, which the log, check and keys list all say", async () => {
    const { mock, run, change, logs, socket, overHttp } = await keyMadeWith("--team web");
    await change({ teams: [{ id: "renamed" }] });
    const message = expect.stringMatching(/team "web".*Put it back in "teams", or replace the key/);
    for (const client of [socket, overHttp]) {
      expect(await client.turn(HI)).toMatchObject({ status: 403, error: { code: "key_outdated", message } });
    }
    expect(mock.requests).toHaveLength(1);
    expect(logs()).toContainEqual(expect.objectContaining({ client: "laptop", msg: message }));
    const checked = await run("check --offline --json");
    expect([checked.code, JSON.parse(checked.stdout)]).toMatchObject([
      1,
      { ok: false, keys: [{ id: "laptop", result: "failed", detail: message }] },
    ]);
    expect((await run("check --offline")).stdout).toEqual(message);
    expect((await run("keys list")).stderr).toEqual(message);
    expect(JSON.parse((await run("keys list --json")).stdout)[1].problems).toEqual([message]);

    await change({});
    expect([(await socket.turn(HI)).status, (await run("check --offline")).code]).toEqual([200, 0]);
  });

  it("goes on with the accounts that are left, and is refused once none is", async () => {
    const { mock, run, change, socket } = await keyMadeWith("--accounts a,b");
    await change({ accounts: accountsOn(mock, ["c", "b"]) });
    expect((await socket.turn(HI)).text).toBe("Hello from b.");
    expect(await run("check --offline")).toMatchObject({ code: 0, stdout: expect.stringMatching(/warning .*"a"/) });

    await change({ accounts: accountsOn(mock, ["c"]) });
    expect(await socket.turn(HI)).toMatchObject({
      status: 403,
      error: { code: "key_outdated", message: expect.stringContaining('"a", "b"') },
    });
    expect((await run("check --offline")).code).toBe(1);
  });

  it("with a budget in money is refused once the prices are gone", async () => {
    const { run, change, socket } = await keyMadeWith("--budget cost=5/month");
    await change({ prices: undefined });
    expect((await socket.turn(HI)).status).toBe(403);
    expect(await run("check --offline")).toMatchObject({ code: 1, stdout: expect.stringContaining('"prices"') });
  });
});
