import { chmodSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { errors, faults, waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import {
  accountsOn,
  runTurnpike,
  scratchDir,
  spawnGateway,
  spawnTurnpike,
  startMock,
  writeConfig,
} from "../support/index.js";

const configIn = (dir) => readFileSync(join(dir, "turnpike.yaml"), "utf8");

describe("turnpike", () => {
  it("prints its version and its help", async () => {
    const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
    expect(await runTurnpike(["--version"])).toMatchObject({ code: 0, stdout: `${version}\n` });
    expect(await runTurnpike(["--help"])).toMatchObject({ code: 0, stdout: expect.stringContaining("serve") });
  });

  it.each([
    ["serv", "Did you mean serve?"],
    ["usage --by colour", "Use any of: client"],
    ["usage --from 2027-02-30", "YYYY-MM-DD"],
    ["usage --json --csv", "cannot be used with"],
  ])("exits 2 for: %s", async (line, message) => {
    expect(await runTurnpike(line.split(" "))).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  });
});

describe("init", () => {
  it("writes a config without secrets that serves the key which it prints", async () => {
    const a = (await startMock()).account("a");
    const options = { dir: scratchDir(), env: { OPENAI_API_KEY: a.apiKey, OPENAI_BASE_URL: a.baseUrl } };
    const { stdout } = await runTurnpike(["init"], options);
    const key = /export TURNPIKE_KEY=(\w+)/.exec(stdout)[1];
    expect(stdout).toContain('base_url = "http://127.0.0.1:8080/v1"');
    expect(stdout).toContain("export ANTHROPIC_BASE_URL=http://127.0.0.1:8080\n");
    expect(configIn(options.dir)).not.toMatch(new RegExp(`${key}|${a.apiKey}`));
    const { connect } = await spawnGateway({ ...options, args: ["--listen", "0"] });
    expect((await (await connect({ key })).turn({ model: "claude-opus-5-6", input: "hi" })).text).toBe("Hello from a.");
    expect(a.requests[0].body.model).toBe("gpt-5.4");
  });

  it("finds an Azure key and a Codex login", async () => {
    const dir = scratchDir({ "auth.json": "{}" });
    const env = { CODEX_HOME: dir, AZURE_OPENAI_API_KEY: "k", AZURE_OPENAI_ENDPOINT: "http://127.0.0.1:1/" };
    await runTurnpike(["init"], { dir, env });
    expect(parse(configIn(dir)).accounts).toMatchObject([
      { kind: "codex", authFile: join(dir, "auth.json"), transport: "websocket" },
      { kind: "azure", baseUrl: "http://127.0.0.1:1/openai/v1", transport: "websocket" },
    ]);
  });

  it("sends every session to a subscription before a paid key, and says so", async () => {
    const mock = await startMock();
    const [login, key] = [mock.account("login", { flavor: "codex" }), mock.account("key")];
    const dir = scratchDir({ "auth.json": JSON.stringify(login.authFile()) });
    const env = { CODEX_HOME: dir, OPENAI_API_KEY: key.apiKey, OPENAI_BASE_URL: key.baseUrl };
    const { stdout } = await runTurnpike(["init"], { dir, env });
    expect(stdout).toContain("Your ChatGPT subscription goes first");
    expect(parse(configIn(dir)).accounts.map(({ transport }) => transport)).toEqual(["websocket", undefined]);

    writeConfig(dir, configIn(dir).replace("kind: codex", `kind: codex\n    baseUrl: ${login.baseUrl}`));
    const { connect } = await spawnGateway({ dir, env, args: ["--listen", "0"] });
    const client = await connect({ key: /export TURNPIKE_KEY=(\w+)/.exec(stdout)[1], via: "sse" });
    await Promise.all(Array.from({ length: 20 }, (_, session) => client.turn({ input: `session ${session}` })));
    expect([login.requests.length, key.requests.length]).toEqual([20, 0]);
  });

  it("does not take an API key in Codex's file for a subscription", async () => {
    const dir = scratchDir({ "auth.json": '{"auth_mode":"apikey","OPENAI_API_KEY":"sk-1"}' });
    const { stdout } = await runTurnpike(["init"], { dir, env: { CODEX_HOME: dir, OPENAI_API_KEY: "k" } });
    expect(stdout).not.toContain("subscription");
    const key = { priority: 1, transport: "websocket" };
    expect(parse(configIn(dir)).accounts).toMatchObject([key, key]);
  });

  it("writes nothing without credentials, and replaces a file only with --force", async () => {
    const dir = scratchDir();
    expect(await runTurnpike(["init"], { dir })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("OPENAI_API_KEY"),
    });
    expect(readdirSync(dir)).toEqual([]);
    writeConfig(dir, "# mine");
    const env = { OPENAI_API_KEY: "k" };
    expect([(await runTurnpike(["init"], { dir, env })).code, configIn(dir)]).toEqual([1, "# mine"]);
    await runTurnpike(["init", "--force"], { dir, env });
    expect(configIn(dir)).toContain("accounts:");
  });
});

describe("login", () => {
  /** Runs `turnpike login` with a `codex` that saves `content` as its login, and exits with `code`. */
  function login(dir, args, content, code = 0) {
    const bin = scratchDir({
      codex: `#!/bin/sh\n[ "$1" = login ] && printf %s '${content}' > "$CODEX_HOME/auth.json"\nexit ${code}`,
    });
    chmodSync(join(bin, "codex"), 0o755);
    return runTurnpike(["login", ...args], { dir, env: { PATH: bin } });
  }

  it("adds an account and keeps the rest of the config, and the user's own login", async () => {
    const before = `# Our pool\naccounts:\n  - id: 007 # agent\n    kind: openai\n    apiKey: "\${UNSET}"\n`;
    const dir = scratchDir({ "turnpike.yaml": before });
    mkdirSync(join(dir, ".codex"));
    writeFileSync(join(dir, ".codex/auth.json"), "mine");
    expect((await login(dir, ["work"], "first")).code).toBe(0);
    expect(configIn(dir).startsWith(before)).toBe(true);
    const { id, authFile } = parse(configIn(dir)).accounts[1];
    expect([id, readFileSync(authFile, "utf8"), statSync(authFile).mode & 0o777]).toEqual(["work", "first", 0o600]);
    expect(readFileSync(join(dir, ".codex/auth.json"), "utf8")).toBe("mine");
  });

  it("writes a config where there is none, and replaces a login only when the new one succeeds", async () => {
    const dir = scratchDir();
    expect((await login(dir, [], "first")).stdout).toContain("TURNPIKE_KEY");
    const [{ authFile }] = parse(configIn(dir)).accounts;
    expect([(await login(dir, [], "half", 3)).code, readFileSync(authFile, "utf8")]).toEqual([1, "first"]);
    expect([(await login(dir, [], "second")).code, readFileSync(authFile, "utf8")]).toEqual([0, "second"]);
    expect(readdirSync(dirname(authFile))).toEqual(["codex.json"]);
  });

  it("adds an account once when a second login with its id ends first", async () => {
    const dir = scratchDir({ "turnpike.yaml": "accounts:\n  - { id: a, kind: openai, apiKey: k }\n" });
    const codex = `#!/bin/sh\necho waiting\nread _\nprintf late > "$CODEX_HOME/auth.json"`;
    const bin = scratchDir({ codex });
    chmodSync(join(bin, "codex"), 0o755);
    const slow = spawnTurnpike(["login", "work"], { dir, env: { PATH: bin } });
    await waitFor(() => slow.output.stdout.includes("waiting"));
    expect((await login(dir, ["work"], "early")).code).toBe(0);
    slow.child.stdin.end("\n");
    expect(await slow.exited).toBe(0);
    const { accounts } = parse(configIn(dir));
    expect(accounts.map(({ id }) => id)).toEqual(["a", "work"]);
    expect(readFileSync(accounts[1].authFile, "utf8")).toBe("late");
  });

  it("says how to install Codex, and refuses an id that is a path", async () => {
    const dir = scratchDir();
    expect(await runTurnpike(["login"], { dir, env: { PATH: dir } })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("npm install -g @openai/codex"),
    });
    expect(await login(dir, ["../up"], "x")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("The id names a file"),
    });
  });
});

describe("check", () => {
  async function check(mock, accounts, args = ["--json"]) {
    const dir = scratchDir();
    writeConfig(dir, { accounts: accountsOn(mock, accounts) });
    return runTurnpike(["check", ...args], { dir });
  }
  const resultsOf = (stdout) =>
    JSON.parse(stdout).accounts.map(({ findings }) => findings.map(({ result }) => result).join(" "));

  it("passes each kind of account without generating anything", async () => {
    const mock = await startMock();
    const { code, stdout } = await check(mock, ["a", { id: "b", kind: "azure" }, { id: "c", kind: "codex" }]);
    expect([code, resultsOf(stdout)]).toEqual([0, ["ok ok ok", "ok ok ok", "ok ok ok"]]);
    expect(mock.requests.filter(({ kind }) => kind === "create")).toEqual([]);
    expect(mock.handshakes).toHaveLength(3);
  });

  it("only warns of a blocked upgrade or refused deflate", async () => {
    const mock = await startMock();
    mock.account("a").always(faults.refuseHandshake({ status: 403 }));
    mock.account("b").always(faults.refuseHandshake({ status: 400 }), ({ deflateOffered }) => deflateOffered);
    const { code, stdout } = await check(mock, ["a", "b", { id: "c", disabled: true }]);
    expect([code, resultsOf(stdout)]).toEqual([0, ["ok warning", "ok ok warning", "skipped"]]);
  });

  it("exits 1 and says what to fix, without showing a key", async () => {
    const [mock, stopped] = [await startMock(), await startMock()];
    await stopped.close();
    mock.account("d").always(faults.refuseHandshake(errors.spent()));
    const accounts = [{ id: "a", apiKey: "sk-wrong" }, { id: "b", baseUrl: stopped.origin }, "d"];
    const { code, stdout } = await check(mock, accounts, []);
    expect(code).toBe(1);
    expect(stdout).toMatch(/^a +credentials +failed .*Replace the account's key/m);
    expect(stdout).toMatch(/^b +credentials +failed .*Check that this machine reaches/m);
    expect(stdout).toMatch(/^d +upgrade +failed .*Wait for its limit/m);
    expect(stdout).not.toContain("sk-");
  });

  it("contacts no one with --offline", async () => {
    const mock = await startMock();
    expect((await check(mock, ["a"], ["--offline"])).code).toBe(0);
    expect([...mock.requests, ...mock.handshakes]).toEqual([]);
  });

  it("gives a bad config's problems as JSON", async () => {
    const { code, stdout } = await runTurnpike(["check", "--json"], {
      dir: scratchDir({ "turnpike.yaml": "\naccounts: []" }),
    });
    expect([code, JSON.parse(stdout)]).toMatchObject([1, { ok: false, problems: [{ path: ["accounts"], line: 2 }] }]);
  });
});
