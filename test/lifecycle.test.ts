import { createGate, faults, turnFor, waitFor } from "@turnpike/testkit";
import { lastValueFrom } from "rxjs";
import {
  completedGate,
  compose,
  defaultPipeline,
  loadPlugins,
  noReplayAfterOutput,
  recoverFirstFrame,
  selectAccount,
} from "turnpike";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import {
  accountsOn,
  runTurnpike,
  scratchDir,
  spawnGateway,
  startGateway,
  startMock,
  writeConfig,
} from "./support/index.js";

const HI = { input: "hi", store: false };

/** Options that note, under their name, each turn that ends and their own close. */
const noting = (notes, name) => ({
  observers: [{ ended: () => void notes.push(`turn of ${name}`) }],
  close: () => void notes.push(`close ${name}`),
});

async function heldTurn(account, start) {
  const gate = createGate();
  account.once(faults.hold(gate));
  const result = start();
  await gate.reached;
  return () => {
    gate.release();
    return result;
  };
}

describe("the close of a config", () => {
  it("follows its last turn after a reload, whatever runs under the next config", async () => {
    const notes = [];
    const { a, connect, reload, close } = await startGateway(noting(notes, "old"));
    const clients = [await connect(), await connect()];
    const finishOld = await heldTurn(a, () => clients[0].turn(HI));
    reload(noting(notes, "new"));
    const finishNew = await heldTurn(a, () => clients[1].turn(HI));
    await finishOld();
    await waitFor(() => notes.includes("close old"));
    await Promise.all([close(), finishNew()]);
    expect(notes).toEqual(["turn of old", "close old", "turn of new", "close new"]);
  });

  it("waits at shutdown for a turn that was made in this process, and for an async observer", async () => {
    const notes = [];
    const ended = () => new Promise((resolve) => setTimeout(resolve, 50)).then(() => notes.push("saved"));
    const { a, gateway, close } = await startGateway({ ...noting(notes, "it"), observers: [{ ended }] });
    const finish = await heldTurn(a, () => lastValueFrom(gateway.handler(turnFor(HI))));
    await Promise.all([close(), finish()]);
    expect(notes).toEqual(["saved", "close it"]);
  });

  it("is waited for at shutdown when a reload has begun it", async () => {
    let finish: (() => void) | undefined;
    const notes = [];
    const slowClose = () => new Promise<void>((resolve) => (finish = resolve)).then(() => void notes.push("close old"));
    const { reload, close } = await startGateway({ close: slowClose });
    reload(noting(notes, "new"));
    await waitFor(() => finish);
    const closed = close().then(() => notes.push("closed"));
    await waitFor(() => notes.includes("close new"));
    finish();
    await closed;
    expect(notes).toEqual(["close new", "close old", "closed"]);
  });

  it("is called once, at the end, when reloads keep it or fail", async () => {
    const notes = [];
    const { connect, reload, close } = await startGateway(noting(notes, "it"));
    reload({ accounts: ["b"] });
    expect(() => reload({ ...noting(notes, "refused"), pipeline: () => JSON.parse("{") })).toThrow();
    await (await connect()).turn(HI);
    await close();
    expect(notes).toEqual(["turn of it", "close it"]);
  });
});

describe("a plug-in's close", () => {
  const SINK = `export default { setup(_options, { logger }) {
    const rows = [];
    return {
      observer: { ended: ({ id }) => void rows.push(id) },
      close: () => new Promise((done) => setTimeout(done, 100)).then(() => logger.info({ rows: rows.length }, "saved")),
    };
  } };`;
  const plugins = [{ module: "./sink.js" }];
  const folder = (files = {}) => scratchDir({ "package.json": '{"type":"module"}', "sink.js": SINK, ...files });

  it("is awaited by serve after a reload, a refused reload and SIGTERM", async () => {
    const config = { accounts: accountsOn(await startMock(), ["a"]), plugins };
    const gateway = await spawnGateway({ dir: folder(), config });
    const saved = () => gateway.logs().flatMap(({ msg, rows }) => (msg === "saved" && rows > 0 ? [rows] : []));
    const client = await gateway.connect();
    await client.turn(HI);
    await gateway.reload(config);
    await waitFor(() => saved().length === 1);
    const before = gateway.logs().length;
    await gateway.reload({ ...config, accounts: [{ ...config.accounts[0], caFile: "./missing.pem" }] });
    expect(gateway.logs().slice(before)).toContainEqual(expect.objectContaining({ msg: "saved", rows: 0 }));
    await client.turn(HI);
    await client.turn(HI);
    expect(await gateway.stop()).toBe(0);
    expect(saved()).toEqual([1, 2]);
  });

  it("does not keep serve from stopping on a second signal", async () => {
    const dir = folder({ "sink.js": "export default { setup: () => ({ close: () => new Promise(() => {}) }) };" });
    const gateway = await spawnGateway({ dir, config: { accounts: accountsOn(await startMock(), ["a"]), plugins } });
    void gateway.stop();
    await waitFor(() => gateway.logs().some(({ signal }) => signal));
    expect(await gateway.stop()).toBe(1);
    expect(gateway.output.stdout).not.toContain("has not closed");
  });

  it("is awaited by check", async () => {
    const dir = folder({ "sink.js": SINK.replace("logger.info", "logger.warn") });
    writeConfig(dir, { accounts: accountsOn(await startMock(), ["a"]), plugins });
    expect((await runTurnpike(["check", "--offline"], { dir })).stderr).toContain("saved");
  });

  it("is awaited when a later plug-in cannot be loaded", async () => {
    const logger = { info: vi.fn() };
    await expect(loadPlugins([...plugins, { module: "./gone.js" }], folder(), { logger })).rejects.toThrow("gone.js");
    expect(logger.info).toHaveBeenCalledOnce();
  });

  it("that fails or hangs is logged by name, and holds up no other", async () => {
    const dir = folder({
      "fails.js": 'export default { setup: () => ({ close() { throw new Error("No."); } }) };',
      "hangs.js": "export default { setup: () => ({ close: () => new Promise(() => {}) }) };",
    });
    const logger = { info: vi.fn(), error: vi.fn() };
    const { close } = await loadPlugins([...plugins, { module: "./fails.js" }, { module: "./hangs.js" }], dir, {
      logger,
    });
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const closed = close();
    await vi.advanceTimersByTimeAsync(10_000);
    await closed;
    expect(logger.info).toHaveBeenCalledOnce();
    expect(logger.error.mock.calls.map(([{ plugin }]) => plugin)).toEqual(["./fails.js", "./hangs.js"]);
  });
});

describe("a host's own pipeline", () => {
  it("finds the config's accounts in the state's pool, after a reload too", async () => {
    const pipeline = ({ state, transports }) =>
      compose(recoverFirstFrame(), selectAccount(state.pool), noReplayAfterOutput(), completedGate())(transports.sse);
    const { connect, reload } = await startGateway({ pipeline });
    const client = await connect({ via: "sse" });
    expect((await client.turn(HI)).text).toBe("Hello from a.");
    reload({ accounts: ["b"] });
    expect((await client.turn(HI)).text).toBe("Hello from b.");
  });

  it("changes nothing when it throws after calling defaultPipeline", async () => {
    const { connect, reload, gateway } = await startGateway();
    const pipeline = (parts) => {
      defaultPipeline(parts);
      throw new Error("Not this one.");
    };
    expect(() => reload({ accounts: ["b"], pipeline })).toThrow("Not this one.");
    expect(gateway.pool.status().map(({ id }) => id)).toEqual(["a"]);
    expect((await (await connect()).turn(HI)).text).toBe("Hello from a.");
  });
});
