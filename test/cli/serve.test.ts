import { mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createGate, faults, waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import {
  ADMIN_KEY,
  accountsOn,
  runTurnpike,
  scratchDir,
  spawnGateway,
  startMock,
  writeConfig,
} from "../support/index.js";

const HI = { input: "hi" };

async function serving(config = {}) {
  const mock = await startMock();
  const gateway = await spawnGateway({ config: { accounts: accountsOn(mock, ["a"]), ...config } });
  return { ...gateway, mock };
}

/** A gateway with one turn held at the upstream. */
async function busy(config = {}) {
  const gateway = await serving(config);
  const gate = createGate();
  gateway.mock.account("a").once(faults.hold(gate));
  const turn = (await gateway.connect()).start(HI);
  await gate.reached;
  return { ...gateway, gate, turn };
}

describe("starting", () => {
  it("needs only OPENAI_API_KEY, and shows its keys at the first start alone", async () => {
    const a = (await startMock()).account("a");
    const env = { OPENAI_API_KEY: a.apiKey, OPENAI_BASE_URL: a.baseUrl, TURNPIKE_TRANSPORT: "sse" };
    const options = { env, dir: scratchDir(), args: ["--listen", "0"] };
    const first = await spawnGateway(options);
    const [key, adminKey] = first.output.stdout.match(/tp[ka]_\w+/g);
    await first.stop();

    const { connect, fetch, output } = await spawnGateway(options);
    expect(output.stdout).not.toMatch(/tp[ka]_/);
    expect((await (await connect({ key })).turn(HI)).text).toBe("Hello from a.");
    expect(a.requests[0].transport).toBe("sse");
    expect((await (await connect({ key: adminKey })).turn(HI)).status).toBe(401);
    const statusWith = async (token) =>
      (await fetch("/admin/api/accounts", { headers: { authorization: `Bearer ${token}` } })).status;
    expect([await statusWith(key), await statusWith(adminKey)]).toEqual([401, 200]);
    const files = readdirSync(options.dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    expect(files.map(({ name }) => name)).toContain("state.db");
    for (const { parentPath, name } of files) expect(readFileSync(join(parentPath, name)).includes(key)).toBe(false);
  });

  it.each([
    [{}, [], "OPENAI_API_KEY is not set"],
    [{}, ["--config", "gone.yaml"], "gone.yaml: The config file does not exist."],
    [
      { OPENAI_API_KEY: "k", OPENAI_BASE_URL: "http://127.0.0.1:1", TURNPIKE_TRANSPORT: "ws" },
      [],
      "TURNPIKE_TRANSPORT names no known transport.",
    ],
    [
      { OPENAI_API_KEY: "k", OPENAI_BASE_URL: "http://127.0.0.1:1" },
      ["--listen", "here"],
      "--listen must be an address",
    ],
  ])("exits 1 with the cause for %j %j", async (env, args, message) => {
    expect(await runTurnpike(["serve", ...args], { env })).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  });

  it("gives the line of an account whose file is missing", async () => {
    const dir = scratchDir({
      "turnpike.yaml": "listen: 0\naccounts:\n  - { id: a, kind: codex, authFile: gone.json }",
    });
    const { code, stderr } = await runTurnpike(["serve"], { dir });
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(/^turnpike.yaml:3: accounts\[0\].*gone.json does not exist/),
    ]);
  });

  it("names a port that is in use, and spends no first key on that start", async () => {
    const mock = await startMock();
    const dir = scratchDir();
    writeConfig(dir, { accounts: accountsOn(mock, ["a"]), clients: [], listen: mock.port });
    const { code, stderr } = await runTurnpike(["serve"], { dir });
    expect([code, stderr]).toEqual([
      1,
      expect.stringContaining(`${mock.port} (EADDRINUSE): the port is already in use`),
    ]);
    expect((await spawnGateway({ dir, args: ["--listen", "0"] })).output.stdout).toMatch(/tpk_/);
  });

  it("moves /admin and /metrics to admin.listen", async () => {
    const { origin, output } = await serving({ admin: { key: ADMIN_KEY, listen: 0 } });
    const adminOrigin = /dashboard is at (\S+)\/admin/.exec(output.stdout)[1];
    const paths = ["/metrics", "/admin/api/accounts", "/readyz"];
    const headers = { authorization: `Bearer ${ADMIN_KEY}` };
    const statuses = (base) => Promise.all(paths.map(async (path) => (await fetch(base + path, { headers })).status));
    expect(await statuses(adminOrigin)).toEqual([200, 200, 200]);
    expect(await statuses(origin)).toEqual([404, 404, 200]);
    expect((await fetch(`${adminOrigin}/v1/models`)).status).toBe(404);
  });
});

describe("reloading", () => {
  it("keeps the config on a bad file, and takes a good one on SIGHUP, on an open socket", async () => {
    const { connect, reload, logs, mock } = await serving();
    const client = await connect();
    await reload("accounts: []");
    expect(logs()).toContainEqual(
      expect.objectContaining({ level: "error", cause: expect.stringContaining("turnpike.yaml:1: accounts is empty") }),
    );
    expect(logs()).toContainEqual(expect.objectContaining({ msg: expect.stringContaining("send SIGHUP") }));
    expect((await client.turn(HI)).text).toBe("Hello from a.");
    await reload({ accounts: accountsOn(mock, ["b"]), listen: 9 });
    expect(logs()).toContainEqual(expect.objectContaining({ needsRestart: ["listen"] }));
    expect((await client.turn(HI)).text).toBe("Hello from b.");
  });

  it.each(["127.0.0.1", "localhost"])("refuses an account that is the gateway itself, as %s", async (host) => {
    const { connect, reload, logs, url } = await serving();
    await reload({ accounts: [{ id: "a", kind: "openai", apiKey: "k", baseUrl: url.replace("127.0.0.1", host) }] });
    expect(logs()).toContainEqual(
      expect.objectContaining({ cause: expect.stringContaining("accounts[0].baseUrl is this gateway's own address") }),
    );
    expect((await (await connect()).turn(HI)).text).toBe("Hello from a.");
  });

  it("follows a swapped symlink, as Kubernetes makes one, and then an edit, with no signal", async () => {
    const mock = await startMock();
    const dir = scratchDir();
    for (const id of ["a", "b"]) {
      mkdirSync(join(dir, id));
      writeConfig(join(dir, id), { accounts: accountsOn(mock, [id]) });
      symlinkSync(id, join(dir, id === "a" ? "data" : "next"));
    }
    symlinkSync("data/turnpike.yaml", join(dir, "turnpike.yaml"));
    const client = await (await spawnGateway({ dir })).connect();
    const answer = () => expect.poll(async () => (await client.turn(HI)).text, { timeout: 15_000 });
    await answer().toBe("Hello from a.");
    renameSync(join(dir, "next"), join(dir, "data"));
    await answer().toBe("Hello from b.");
    writeConfig(dir, { accounts: accountsOn(mock, ["c"]) });
    await answer().toBe("Hello from c.");
  });
});

describe("stopping", () => {
  it.each(["SIGTERM", "SIGINT"])("on %s refuses new turns, finishes the running one and exits 0", async (signal) => {
    const { stop, fetch, connect, gate, turn } = await busy();
    const exited = stop(signal);
    await waitFor(async () => (await fetch("/readyz")).status === 503);
    expect((await (await connect({ via: "sse" })).turn(HI)).status).toBe(503);
    gate.release();
    expect((await turn.result).text).toBe("Hello from a.");
    expect(await exited).toBe(0);
  });

  it("ends a turn that outlasts timeouts.drain with an error", async () => {
    const { stop, turn } = await busy({ timeouts: { drain: "100ms" } });
    expect(await stop()).toBe(0);
    expect((await turn.result).error.code).toBe("gateway_draining");
  });

  it("exits 1 on a second signal, and still counts the turn that it cut", async () => {
    const { stop, fetch, dir } = await busy();
    void stop();
    await waitFor(async () => (await fetch("/readyz")).status === 503);
    expect(await stop()).toBe(1);
    expect(JSON.parse((await runTurnpike(["usage", "--json"], { dir })).stdout)).toMatchObject([{ turns: 1 }]);
  });

  it("goes on when its stdout is closed", async () => {
    const { child, connect, stop } = await serving();
    child.stdout.destroy();
    const client = await connect();
    for (let turn = 0; turn < 3; turn++) expect((await client.turn(HI)).text).toBe("Hello from a.");
    expect(await stop()).toBe(0);
  });
});
