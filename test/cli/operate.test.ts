import { errors, faults } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { accountsOn, runTurnpike, spawnGateway, startMock } from "../support/index.js";

const HI = { input: "hi" };

/** A running gateway, and a way to run commands beside it from a shell that lacks the upstream's key. */
async function operating(config = {}) {
  const mock = await startMock();
  const accounts = accountsOn(mock, [{ id: "a", apiKey: `\${UPSTREAM_KEY}` }, "b"]);
  const gateway = await spawnGateway({
    config: { accounts, ...config },
    env: { UPSTREAM_KEY: mock.account("a").apiKey },
  });
  return { ...gateway, mock, run: (line, env?) => runTurnpike(line.split(" "), { dir: gateway.dir, env }) };
}

describe("keys", () => {
  it("makes a key with limits that a running gateway takes, and revokes it on an open socket", async () => {
    const { run, connect, fetch } = await operating();
    const key = (await run("keys create laptop --accounts b --models mock-model --budget tokens=5M/day")).stdout.trim();
    const statusOf = async () => (await fetch("/v1/models", { headers: { authorization: `Bearer ${key}` } })).status;
    await expect.poll(statusOf, { timeout: 15_000 }).toBe(200);
    const client = await connect({ key });
    expect((await client.turn(HI)).text).toBe("Hello from b.");

    const { stdout } = await run("keys list");
    expect(stdout).toMatch(/^test +client +config$/m);
    expect(stdout).toMatch(/^laptop +client +generated .*accounts=b tokens=5000000\/day$/m);
    expect(stdout).not.toContain(key);

    expect((await run("keys revoke laptop")).code).toBe(0);
    await expect.poll(async () => (await client.turn(HI)).status, { timeout: 15_000 }).toBe(401);
  });

  it("revokes one of a client's keys by its fingerprint", async () => {
    const { run } = await operating({ clients: [{ id: "other", key: "k" }] });
    await run("keys create ci");
    await run("keys create ci");
    const list = async () => JSON.parse((await run("keys list --json")).stdout).slice(1);
    const [older, newer] = await list();
    await run(`keys revoke ${older.fingerprint}`);
    expect(await list()).toEqual([newer]);
  });

  it.each(["--models=", "--accounts=,"])("makes no key for %s, as an unset shell variable gives", async (flag) => {
    expect(await runTurnpike(["keys", "create", "ci", flag])).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining("Give at least one name"),
    });
  });

  it("exits 1, with no key, for what it cannot do", async () => {
    const { run } = await operating();
    for (const [line, message] of [
      ["keys create test", "Change its key there"],
      ["keys create x --team red", "team names no known team"],
      ["keys create x --tokens-per-day lots", "tokensPerDay must be a whole number"],
      ["keys create x --admin", "admin.key"],
      ["keys revoke test", "Remove the client from the file"],
      ["keys revoke nobody", "No key has that id"],
    ]) {
      expect(await run(line)).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining(message) });
    }
  });
});

describe("status", () => {
  it("shows a spent account, and exits 1 once none is left", async () => {
    const { run, connect, mock, origin } = await operating();
    const client = await connect();
    mock.account("a").always(faults.error(errors.spent()));
    await client.turn(HI);
    const { code, stdout } = await run(`status --url ${origin}`);
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/^a +openai +0 +spent .* until .*\nb +openai +1 +ready/m),
    ]);
    mock.account("b").always(faults.error(errors.spent()));
    await client.turn(HI);
    expect((await run(`status --url ${origin}`)).code).toBe(1);
  });

  it("needs no key beside a gateway that made its own, and leaves none behind", async () => {
    const { run, origin } = await operating({ admin: undefined });
    expect(JSON.parse((await run(`status --json --url ${origin}`)).stdout).accounts).toHaveLength(2);
    expect(JSON.parse((await run("keys list --json")).stdout).map(({ id }) => id)).toEqual(["test", "admin"]);
  });

  it("names a wrong key, and a gateway that is not running", async () => {
    const { run, origin, stop } = await operating();
    const failure = (text) => ({ code: 1, stdout: "", stderr: expect.stringContaining(text) });
    expect(await run(`status --url ${origin}`, { TURNPIKE_ADMIN_KEY: "wrong" })).toEqual(
      failure("refused the admin key"),
    );
    await stop();
    expect(await run(`status --url ${origin}`)).toEqual(failure("No gateway answers"));
  });
});

describe("usage", () => {
  it("sums tokens and cost, flags what is unpriced, and keeps text as text", async () => {
    const { run, connect, stop } = await operating({ prices: { priced: { input: 1000, output: 2000 } } });
    const client = await connect();
    for (const model of ["priced", "priced", '=SUM(1,"2");@x', "red\u001b[31m\n"]) await client.turn({ ...HI, model });
    await stop();

    expect(JSON.parse((await run("usage --json")).stdout)).toMatchObject([
      { client: "test", turns: 4, totalTokens: 60, unpricedTurns: 2, cost: expect.closeTo(0.04) },
    ]);
    const lines = (await run("usage --by model --csv")).stdout.split("\r\n");
    expect(lines).toContain("priced,2,0,0,0,20,0,10,0,30,0.04");
    expect(lines).toContain(`"'=SUM(1,""2"");'@x",1,0,0,1,10,0,5,0,15,`);
    const table = (await run("usage --by account,model")).stdout;
    expect(table).toMatch(/^a +red\\u001b\[31m\\u000a +1 /m);
    expect(table).toContain("COST leaves out the UNPRICED turns");
    expect((await run("usage --to 2020-01-01")).stdout).toBe("No turns are recorded on those days.\n");
  });
});
