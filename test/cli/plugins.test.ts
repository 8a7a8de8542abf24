import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { waitFor } from "@turnpike/testkit";
import { transformSync } from "esbuild";
import { describe, expect, it } from "vitest";
import { codeBlocksIn } from "../support/code-blocks.js";
import { accountsOn, runTurnpike, scratchDir, spawnGateway, startMock, writeConfig } from "../support/index.js";

const HI = { input: "hi" };
const library = (path) => JSON.stringify(new URL(`../../${path}`, import.meta.url).href);
const pluginOf = (parts) => `export default { setup: () => (${parts}) };`;

const PIN_MODEL = `
import * as Schema from ${library("node_modules/effect/dist/Schema.js")};
import { definePlugin } from ${library("dist/index.js")};
export default definePlugin({
  options: Schema.toStandardSchemaV1(Schema.Struct({ name: Schema.String, size: Schema.Number })),
  setup: ({ name, size }) => ({
    policy: (next) => (turn) => next({ ...turn, request: turn.request.with({ model: name + (size + 1) }) }),
  }),
});`;

async function serveWith(source, entry = {}, accounts = ["a"]) {
  const mock = await startMock();
  const config = { accounts: accountsOn(mock, accounts), plugins: [{ module: "./plugin.mjs", ...entry }] };
  const gateway = await spawnGateway({ config, dir: scratchDir({ "plugin.mjs": source }) });
  return { ...gateway, mock, config, client: await gateway.connect() };
}

describe("a plug-in", () => {
  it("works as the README has it", async () => {
    const { code } = codeBlocksIn(new URL("../../README.md", import.meta.url)).find(({ fileName }) => fileName);
    const source = transformSync(code, { loader: "ts" }).code.replace('"turnpike"', library("dist/index.js"));
    const { client } = await serveWith(source);
    expect((await client.turn({ ...HI, model: "large" })).error.code).toBe("model_not_allowed");
    expect((await client.turn({ ...HI, model: "large-mini" })).text).toBe("Hello from a.");
  });

  it("gets its checked options, with their types, and new ones on a reload", async () => {
    const { client, mock, reload, config } = await serveWith(PIN_MODEL, { options: { name: "small", size: 1 } });
    await client.turn(HI);
    await reload({ ...config, plugins: [{ module: "plugin.mjs", options: { name: "large", size: 2 } }] });
    await client.turn(HI);
    expect(mock.requests.map(({ body }) => body.model)).toEqual(["small2", "large3"]);
  });

  it("can choose the account, and then act on it", async () => {
    const source = pluginOf(`{
      strategy: (candidates) => candidates.at(-1),
      accountPolicy: (next) => (turn) => next({ ...turn, request: turn.request.with({ model: "for-" + turn.account.id }) }),
    }`);
    const { client, mock } = await serveWith(source, {}, ["a", "b"]);
    await client.turn(HI);
    expect(mock.requests).toMatchObject([{ account: "b", body: { model: "for-b" } }]);
  });

  it("fails the check when its observer could never be called", async () => {
    const dir = scratchDir({ "plugin.mjs": pluginOf("{ observer: { onEnd() {} } }") });
    writeConfig(dir, { accounts: accountsOn(await startMock(), ["a"]), plugins: [{ module: "./plugin.mjs" }] });
    expect(await runTurnpike(["check", "--offline"], { dir })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('plugins[0].module returned an observer without "ended"'),
    });
  });

  it("can add a transport", async () => {
    const source = `
      import { createRequire } from "node:module";
      import { TurnEvent } from ${library("dist/index.js")};
      const { of } = createRequire(${library("package.json")})("rxjs");
      const done = TurnEvent.of({ type: "response.completed", response: { id: "resp_local", output: [] } });
      ${pluginOf("{ transports: { local: () => of(done) } }")}`;
    const { client } = await serveWith(source, {}, [{ id: "a", transport: "local" }]);
    expect((await client.turn(HI)).responseId).toBe("resp_local");
  });

  it("may be a package that is installed beside the config", async () => {
    const mock = await startMock();
    const dir = scratchDir();
    const folder = join(dir, "node_modules/pin");
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "package.json"), JSON.stringify({ exports: { import: "./main.mjs" } }));
    writeFileSync(join(folder, "main.mjs"), PIN_MODEL);
    const plugins = [{ module: "pin", options: { name: "m", size: 0 } }];
    const file = writeConfig(dir, { accounts: accountsOn(mock, ["a"]), plugins });
    await (await (await spawnGateway({ args: ["--config", file] })).connect()).turn(HI);
    expect(mock.requests[0].body.model).toBe("m1");
  });

  it("fails only its own turn when it throws, and none when it drops a promise or throws in a timer", async () => {
    const source = pluginOf(`{ policy: (next) => (turn) => {
      if (turn.request.model === "throw") throw new Error("prompt-marker");
      Promise.reject(new Error("prompt-marker"));
      setTimeout(() => { throw new Error("prompt-marker\\n    at prompt-marker"); });
      return next(turn);
    } }`);
    const { client, logs, output } = await serveWith(source);
    expect((await client.turn({ ...HI, model: "throw" })).error.message).toContain('Policy "./plugin.mjs"');
    await client.turn(HI);
    await waitFor(
      () => logs().filter(({ msg, frames }) => /outside any turn/.test(msg) && /plugin\.mjs/.test(frames)).length === 2,
    );
    expect((await client.turn(HI)).text).toBe("Hello from a.");
    expect(output.stdout + output.stderr).not.toContain("prompt-marker");
  });

  it.each([
    ["is missing", "", { module: "./gone.js" }, "plugins[0].module could not be loaded: there is no file"],
    ["is not compiled", "", { module: "./plugin.tsx" }, "Compile it to JavaScript, and name the .js file."],
    ["imports a global Turnpike", 'import "turnpike";', {}, "install Turnpike's tarball in the plug-in's project"],
    ["is a file named like a package", "", { module: "plugin" }, 'for a file, start the path with "./"'],
    ["exports a bare policy", "export default (next) => next", {}, "plugins[0].module is not a plug-in."],
    [
      "has bad options",
      PIN_MODEL,
      { options: { name: "m", size: "secret-marker" } },
      "plugins[0].options.size is refused",
    ],
    ["takes no options", pluginOf("{}"), { options: { a: 1 } }, "the plug-in takes none"],
    ["misnames a part", pluginOf("{ polcy: () => {} }"), {}, 'Did you mean "policy"?'],
    ["fails in its setup", pluginOf("null.part"), {}, "failed in its setup"],
  ])("stops the start when it %s", async (_, source, entry, message) => {
    const dir = scratchDir({ "plugin.mjs": source, "plugin.tsx": source });
    writeConfig(dir, {
      accounts: accountsOn(await startMock(), ["a"]),
      plugins: [{ module: "./plugin.mjs", ...entry }],
    });
    const { code, stderr } = await runTurnpike(["serve"], { dir });
    expect([code, stderr]).toEqual([1, expect.stringContaining(message)]);
    expect(stderr).toMatch(/^turnpike.yaml:\d+: /);
    expect(stderr).not.toContain("secret-marker");
  });
});
