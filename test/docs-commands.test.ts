import { existsSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { createProgram } from "../packages/cli/src/program.js";
import { PAGES } from "./support/doc-pages.js";
import { accountsOn, runTurnpike, scratchDir, spawnGateway, startMock, writeConfig } from "./support/index.js";
import { shellCommandsIn } from "./support/shell-commands.js";

const ROOT = new URL("../", import.meta.url);
const TURNPIKE = /^(?:npx )?turnpike (?=[a-z-])/;

const read = (file) => readFileSync(new URL(file, ROOT), "utf8");
const argumentsOf = (command) => command.replace(TURNPIKE, "").split(/ +/);
// The changelog also names what earlier versions had.
const pages = PAGES.filter((page) => page !== "CHANGELOG.md").map((page) => ({
  page,
  inBlocks: shellCommandsIn(new URL(page, ROOT)).filter((command) => TURNPIKE.test(command)),
  inProse: [...read(page).matchAll(/`(turnpike [a-z-][^`]*)`/g)].map(([, command]) => command.replace(/\s+/g, " ")),
}));

/** What the real command line says against a command. Nothing is run. */
function complaintAbout(command) {
  const disarm = (program) => {
    program.configureOutput({ writeOut: () => {}, writeErr: () => {} });
    if (program.commands.length === 0) program.action(() => {});
    program.commands.forEach(disarm);
    return program;
  };
  try {
    disarm(createProgram()).parse(argumentsOf(command), { from: "user" });
    return [];
  } catch ({ exitCode, code, message }) {
    return exitCode === 0 ? [] : [{ command, code, message }];
  }
}

it.each(pages.filter(({ inBlocks }) => inBlocks.length > 0))(
  "runs the turnpike commands of $page in order, on the mock",
  async ({ inBlocks }) => {
    const mock = await startMock();
    const { apiKey, baseUrl } = mock.account("a");
    const options = { dir: scratchDir(), env: { OPENAI_API_KEY: apiKey, OPENAI_BASE_URL: baseUrl } };
    if (!inBlocks.includes("turnpike init")) writeConfig(options.dir, { accounts: accountsOn(mock, ["a"]) });

    for (const command of inBlocks) {
      const [name, ...args] = argumentsOf(command.replace(":8080", ":0"));
      if (name === "login") {
        // It needs a person and a real account.
        expect(complaintAbout(command)).toEqual([]);
      } else if (name === "serve") {
        const gateway = await spawnGateway({ ...options, args: ["--listen", "127.0.0.1:0", ...args] });
        expect((await gateway.fetch("/readyz")).status, command).toBe(200);
      } else {
        const { code, stderr } = await runTurnpike([name, ...args], options);
        expect(code, `${command}\n${stderr}`).toBe(0);
      }
    }
  },
);

it("names only real turnpike commands and options in the prose", () => {
  const commands = pages.flatMap(({ inProse }) => inProse);
  // A sentence may name a command without its arguments.
  const leftOut = ["commander.help", "commander.missingArgument", "commander.optionMissingArgument"];
  expect(commands).not.toEqual([]);
  expect(commands.flatMap(complaintAbout).filter(({ code }) => !leftOut.includes(code))).toEqual([]);
});

const everywhere = (pattern) =>
  pages.flatMap(({ page }) => [...read(page).matchAll(pattern)].map(([, found]) => found));

it("names only real npm scripts", () => {
  const { scripts } = JSON.parse(read("package.json"));
  const named = everywhere(/\bnpm\s+run\s+([\w:-]+)/g);
  expect(named).not.toEqual([]);
  expect(named.filter((script) => !(script in scripts))).toEqual([]);
});

it("gives vitest only paths that exist", () => {
  const paths = everywhere(/\bvitest run((?: \S+\/[^\s`]+)+)/g).flatMap((list) => list.trim().split(" "));
  expect(paths).not.toEqual([]);
  expect(paths.filter((path) => !existsSync(new URL(path, ROOT)))).toEqual([]);
});

it("calls the tarball by the name that npm pack gives it", () => {
  const { name, version } = JSON.parse(read("package.json"));
  expect(new Set(everywhere(/([\w.-]+\.tgz)\b/g))).toEqual(new Set([`${name}-${version}.tgz`]));
});
