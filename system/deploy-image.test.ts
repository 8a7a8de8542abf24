import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { accountsOn, scratchDir, spawnGateway, startMock } from "../test/support/index.js";
import { runInProject } from "./support/distribution.js";
import { node24, ROOT, runProgram } from "./support/programs.js";

const [build, image] = readFileSync(join(ROOT, "deploy/Dockerfile"), "utf8")
  .split(/^FROM .*$/m)
  .slice(1);
const instructions = (stage, name) => [...stage.matchAll(new RegExp(`^${name} (.+)$`, "gm"))].map(([, rest]) => rest);

/** The tracked files that .dockerignore lets through. */
function copyBuildContext(folder) {
  const allowed = readFileSync(join(ROOT, ".dockerignore"), "utf8").match(/(?<=^!).+/gm);
  const files = execFileSync("git", ["ls-files", "-z", "--", ...allowed], { cwd: ROOT, encoding: "utf8" });
  for (const file of files.split("\0").filter(Boolean)) cpSync(join(ROOT, file), join(folder, file));
}

it("the Dockerfile's build steps, run in a shell, give a gateway that serves and passes its health check", {
  timeout: 600_000,
}, async () => {
  const source = scratchDir();
  copyBuildContext(source);
  for (const step of instructions(build, "RUN"))
    await runInProject(source, "sh", "-c", `PATH="${dirname(node24())}:$PATH"; ${step}`);
  // Away from the source, so that nothing is found there that the image lacks.
  const installed = scratchDir();
  cpSync(join(source, /\/source\/(\S+)/.exec(instructions(image, "COPY")[0])[1]), installed, { recursive: true });
  expect(existsSync(join(installed, "node_modules/effect"))).toBe(false);

  const [{ apiKey, baseUrl }] = accountsOn(await startMock(), ["a"]);
  const [command, ...args] = JSON.parse(instructions(image, "CMD")[0]);
  expect(command).toBe("serve");
  const variables = scratchDir();
  const gateway = await spawnGateway({
    executable: join(installed, "bin/turnpike.js"),
    args: args.map((word) => word.replace("0.0.0.0:8080", "127.0.0.1:0")),
    env: { OPENAI_API_KEY: apiKey, OPENAI_BASE_URL: baseUrl, XDG_STATE_HOME: variables },
  });
  const [key] = /tpk_\w+/.exec(gateway.output.stdout);
  expect((await (await gateway.connect({ key })).turn({ input: "hi" })).text).toBe("Hello from a.");
  expect(await (await gateway.fetch("/admin/")).text()).toMatch(/^<!doctype html>/i);
  expect(existsSync(join(variables, "turnpike/state.db"))).toBe(true);
  expect(instructions(image, "VOLUME")).toEqual([`${/XDG_STATE_HOME=(\S+)/.exec(image)[1]}/turnpike`]);

  const check = /CMD (\[.*)/
    .exec(instructions(image, "HEALTHCHECK")[0])[1]
    .replace("http://127.0.0.1:8080", gateway.origin);
  const checkHealth = () => runProgram(node24(), JSON.parse(check).slice(1), { cwd: installed, env: {} });
  await checkHealth();
  await gateway.stop();
  await expect(checkHealth()).rejects.toThrow();
});

it("the image does not run as root", () => {
  expect(instructions(image, "USER")).toEqual([expect.stringMatching(/^[1-9]\d*:[1-9]\d*$/)]);
});
