import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { isBuiltin } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { PAGES } from "../test/support/doc-pages.js";
import { accountsOn, scratchDir, startMock, writeConfig } from "../test/support/index.js";
import { brokenLinksIn } from "../test/support/links.js";
import { runCodex, runsCommands } from "./support/codex.js";
import { type Distribution, distribute, install } from "./support/distribution.js";
import { cleanEnvironment, node24, ROOT, runProgram } from "./support/programs.js";
import { serveInstalled } from "./support/serve-installed.js";

const LIBRARY_IMPORT = /(?:^import |^(?:import |export |\}).* from |\bimport\()"((?:@[^/"]+\/)?[^./"][^/"]*)/gm;
const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const folder = mkdtempSync(join(tmpdir(), "turnpike-install-"));
let distribution: Distribution;

beforeAll(async () => {
  distribution = await distribute(folder);
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

describe.each([
  { source: "tarball", place: "as a dependency" },
  { source: "tarball", place: "globally" },
  { source: "git", place: "as a dependency" },
  { source: "git", place: "globally" },
])("installed from $source $place", ({ source, place }) => {
  let project: string;
  let command: string;
  const inProject = (program, ...args) => runProgram(program, args, { cwd: project, env: cleanEnvironment() });

  beforeAll(async () => {
    const global = place === "globally";
    ({ project, command } = await install(distribution[source], join(folder, `${source}-${global}`), { global }));
  });

  it("imports only its declared dependencies, and has every one of them", async () => {
    const root = join(project, "node_modules/turnpike");
    const imported = readdirSync(join(root, "dist"), { recursive: true })
      .filter((file) => /\.[jt]s$/.test(file))
      .flatMap((file) => [...readFileSync(join(root, "dist", file), "utf8").matchAll(LIBRARY_IMPORT)])
      .map(([, library]) => library)
      .filter((library) => !isBuiltin(library));

    expect(imported).toContain("rxjs");
    expect(Object.keys(manifest.dependencies)).toEqual(expect.arrayContaining([...new Set(imported)]));
    const loadAll = [...new Set(imported)].map((library) => `import "${library}";`).join("");
    await runProgram(process.execPath, ["--input-type=module", "--eval", loadAll], { cwd: root, env: {} });
  });

  it("takes under half of the 174 MiB that version 0.1.0 did", async () => {
    const folder = place === "globally" ? "node_modules/turnpike/" : "node_modules";
    expect(Number.parseInt(await inProject("du", "-sm", folder), 10)).toBeLessThan(174 / 2);
  });

  it("has the config's schema for editors", () => {
    const schema = JSON.parse(readFileSync(join(project, "node_modules/turnpike/turnpike.schema.json"), "utf8"));
    expect(schema.properties).toHaveProperty("accounts");
  });

  it("has every page of the manual, and all that they link to", () => {
    const root = pathToFileURL(join(project, "node_modules/turnpike/"));
    expect(PAGES.flatMap((page) => brokenLinksIn(new URL(page, root)))).toEqual([]);
  });

  it("compiles a user's policy and its test against both imports", async () => {
    expect(await inProject(join(ROOT, "node_modules/.bin/tsc"))).toBe("");
  });

  describe.each([
    { version: process.version, node: process.execPath },
    { version: "24", node: node24() },
  ])("on Node $version", ({ node }) => {
    const env = { PATH: `${dirname(node)}:${process.env.PATH}` };

    it("passes the policy's test, and serves turns through the policy", async () => {
      await inProject(node, "only-model.test.js");
      const config = { accounts: accountsOn(await startMock(), ["a"]), plugins: [{ module: "./only-model.js" }] };
      writeConfig(project, config);
      const gateway = await serveInstalled(command, { cwd: project, env: { ...cleanEnvironment(), ...env } });
      const client = await gateway.connect();

      expect(await client.turn({ model: "small", input: "Hi." })).toMatchObject({ text: "Hello from a." });
      const refusal = await gateway.fetch("/v1/responses", { method: "POST", body: '{"model":"large"}' });
      expect(refusal.status).toBe(400);
      expect(await refusal.text()).toContain("Use the model small.");
      expect(await (await gateway.fetch("/admin/")).text()).toMatch(/^<!doctype html>/i);
    });

    it("takes an empty folder through init and serve to a Codex turn, with the settings that it prints", async () => {
      const account = (await startMock({ respond: runsCommands(1) })).account("a");
      const dir = scratchDir();
      const withKey = { ...env, HOME: dir, OPENAI_API_KEY: account.apiKey, OPENAI_BASE_URL: account.baseUrl };
      expect(await runProgram(command, ["--version"], { cwd: dir, env: withKey })).toBe(`${manifest.version}\n`);
      const printed = await runProgram(command, ["init"], { cwd: dir, env: withKey });
      const gateway = await serveInstalled(command, { cwd: dir, env: withKey });

      const [, variable, key] = /^export (\w+)=(\S+)$/m.exec(printed);
      const settings = printed.match(/^(\w+ = .+|\[.+\])$/gm).join("\n");
      expect(settings).toContain("http://127.0.0.1:8080");
      const config = settings.replace("http://127.0.0.1:8080", gateway.origin);
      expect(await runCodex({ config, env: { [variable]: key } })).toEqual({
        text: "All done.",
        complaints: [],
        stepsRun: [1],
      });
      expect(account.requests.map((request) => request.transport)).toEqual(["websocket", "websocket", "websocket"]);
    });
  });
});
