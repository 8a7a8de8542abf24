import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { codeBlocksIn } from "../test/support/code-blocks.js";
import { accountsOn, scratchDir, startMock, writeConfig } from "../test/support/index.js";
import { distribute, install, runInProject } from "./support/distribution.js";
import { cleanEnvironment, ROOT, runProgram } from "./support/programs.js";
import { serveInstalled } from "./support/serve-installed.js";

const folder = mkdtempSync(join(tmpdir(), "turnpike-author-"));
let project: string;
let command: string;

beforeAll(async () => {
  ({ project, command } = await install((await distribute(folder)).tarball, folder, { global: false }));
  await runInProject(project, "npm", "install", "--no-audit", "effect@4");
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

it("runs the demo from the installed package", async () => {
  const printed = await runProgram(command, ["demo"], { cwd: project, env: cleanEnvironment() });
  expect(printed.match(/✓/g)).toHaveLength(4);
});

it("takes the manual's policy, in a project of its own, through tsc, its test and turnpike serve", async () => {
  const options = { cwd: project, env: cleanEnvironment() };
  for (const { fileName, code } of codeBlocksIn(join(ROOT, "docs/writing-a-policy.md"))) {
    if (fileName) writeFileSync(join(project, fileName), code);
  }

  expect(await runProgram(join(ROOT, "node_modules/.bin/tsc"), [], options)).toBe("");
  expect(await runProgram(process.execPath, ["--test", "cap-output.test.js"], options)).toMatch(/ pass 1$/m);

  const mock = await startMock();
  for (const plugin of [{ module: "./cap-output.js" }, { module: "./cap-plugin.js", options: { limit: 64 } }]) {
    writeConfig(project, { accounts: accountsOn(mock, ["a"]), plugins: [plugin], stateDir: scratchDir() });
    const client = await (await serveInstalled(command, options)).connect();
    expect((await client.turn({ input: "Hi.", max_output_tokens: 9000 })).text).toBe("Hello from a.");
  }
  expect(mock.requests.map(({ body }) => body.max_output_tokens)).toEqual([4096, 64]);
});
