// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the config has its own ${VAR}
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { ConfigSchema, limitsOf, timeoutsOf } from "@turnpike/config";
import { DEFAULT_LIMITS, DEFAULT_TIMEOUTS, hashKey } from "@turnpike/core";
import { afterAll, describe, expect, it } from "vitest";
import { loadConfig } from "./load-config.js";

const dir = mkdtempSync(join(tmpdir(), "turnpike-config-"));
const file = join(dir, "turnpike.yaml");
afterAll(() => rmSync(dir, { recursive: true }));

const SECRET = "sk-secret-marker";
const ACCOUNTS = `accounts:\n  - id: main\n    kind: openai\n    apiKey: ${SECRET}\n`;

async function load(text, env = {}) {
  writeFileSync(file, text);
  const loaded = await loadConfig(file, { env });
  await loaded.options();
  return loaded.config;
}

const errorOf = (text, env?) =>
  load(text, env).then(
    () => "",
    ({ message }) => message.replaceAll(file, "FILE"),
  );

describe("a config as people write it", () => {
  it("needs only accounts, and has the defaults for the rest", async () => {
    const config = await load(ACCOUNTS, { XDG_STATE_HOME: "/state" });
    expect(config.stateDir).toBe("/state/turnpike");
    expect([timeoutsOf(config), limitsOf(config)]).toEqual([DEFAULT_TIMEOUTS, DEFAULT_LIMITS]);
  });

  it.each([
    ["a byte order mark", `\uFEFF${ACCOUNTS}`],
    ["CRLF", ACCOUNTS.replaceAll("\n", "\r\n")],
    ["CR alone", ACCOUNTS.replaceAll("\n", "\r")],
    ["document markers", `---\n${ACCOUNTS}...\n`],
    ["a tab after a colon", ACCOUNTS.replace("kind: ", "kind:\t")],
    ["a section that is all comments", `${ACCOUNTS}clients:\n#  - id: ci\n`],
    ["a kind in capitals", ACCOUNTS.replace("openai", "OpenAI")],
    ["JSON with tabs", JSON.stringify({ accounts: [{ id: "main", kind: "openai", apiKey: SECRET }] }, null, "\t")],
  ])("reads the same with %s", async (_, text) => {
    expect(await load(text)).toEqual(await load(ACCOUNTS));
  });

  it("keeps ids, keys and models that look like numbers as they were typed", async () => {
    const { clients } = await load(`${ACCOUNTS}clients: [{ id: 007, key: 12345678901234567890123, models: [5.10] }]`);
    expect(clients).toEqual([{ id: "007", key: "12345678901234567890123", models: ["5.10"] }]);
  });

  it("has a key for every timeout and limit, without its unit", async () => {
    const section = (defaults, unit) =>
      Object.keys(defaults).map((key) => `${key.replace(/(Ms|Bytes)$/, "")}: 7${unit}`);
    const config = await load(
      `${ACCOUNTS}timeouts: { ${section(DEFAULT_TIMEOUTS, "ms")} }\nlimits: { ${section(DEFAULT_LIMITS, "")} }`,
    );
    expect(new Set(Object.values({ ...timeoutsOf(config), ...limitsOf(config) }))).toEqual(new Set([7]));
  });

  it.each([
    ["timeouts: { idle: 1h 30m }", { timeouts: { idle: 5_400_000 } }],
    ["timeouts: { idle: 1.5 seconds }", { timeouts: { idle: 1500 } }],
    ["timeouts: { idle: 10min }", { timeouts: { idle: 600_000 } }],
    ["pool: { sseLatch: forever, restAtPercent: 90% }", { pool: { sseLatch: Infinity, restAtPercent: 90 } }],
    ["limits: { maxMessage: 64 MB, maxHistory: 1Gi }", { limits: { maxMessage: 64e6, maxHistory: 2 ** 30 } }],
    ["limits:\n  maxConnections: 5,000\n  maxSockets: 1_000", { limits: { maxConnections: 5000, maxSockets: 1000 } }],
    ["teams: [{ id: t, budgets: [{ per: day, tokens: 1.1M }] }]", { teams: [{ budgets: [{ tokens: 1_100_000 }] }] }],
    ["listen: 9000", { listen: { host: "127.0.0.1", port: 9000 } }],
    ['listen: "[::1]:0"', { listen: { host: "::1", port: 0 } }],
    ["origins: [HTTPS://App.example.com/]", { origins: ["https://app.example.com"] }],
    ["stateDir: ~/state/", { stateDir: join(homedir(), "state/") }],
    ["stateDir: ./state", { stateDir: join(dir, "state") }],
    ["    baseUrl: http://127.0.0.1:1/v1/", { accounts: [{ baseUrl: "http://127.0.0.1:1/v1" }] }],
    ["    disabled: yes", { accounts: [{ disabled: true }] }],
    [
      "proxy: 127.0.0.1:1\ncaFile: ca.pem",
      { accounts: [{ proxy: "http://127.0.0.1:1/", caFile: join(dir, "ca.pem") }] },
    ],
    ["    proxy: false\nproxy: 127.0.0.1:1", { accounts: [{ proxy: "none" }] }],
  ])("reads %j", async (text, expected) => {
    expect(await load(ACCOUNTS + text)).toMatchObject(expected);
  });

  it.each([
    ["a-b-*", "a-*"],
    ["a-*", "*-b"],
    ["gpt-5.4*", "gpt-504"],
    ["(a", "(a)"],
  ])("takes a model entry for %s before one for %s", async (first, second) => {
    const models = [first, second].map((match) => ({ match, use: "x" }));
    expect(await errorOf(`${ACCOUNTS}models: ${JSON.stringify(models)}`)).toBe("");
  });

  it("shares settings through YAML anchors", async () => {
    const { accounts } = await load("accounts:\n  - &a { id: a, kind: openai, apiKey: k }\n  - { <<: *a, id: b }");
    expect(accounts[1]).toMatchObject({ id: "b", apiKey: "k" });
  });
});

describe("variables", () => {
  it("fills text and numbers, with defaults and an escape", async () => {
    const text = `${ACCOUNTS}    priority: \${RANK}\n    project: "$\${KEPT}"\nlisten: 127.0.0.1:\${PORT:-9000}`;
    const config = await load(text, { RANK: "3" });
    expect(config).toMatchObject({ accounts: [{ priority: 3, project: "${KEPT}" }], listen: { port: 9000 } });
  });

  it("takes a variable's text as it is, never as YAML or as another variable", async () => {
    const value = '"},{a:#$&${OTHER}';
    const { accounts } = await load(ACCOUNTS.replace(SECRET, "${KEY}"), { KEY: `${value}\n` });
    expect(accounts[0].apiKey).toBe(value);
  });

  it("does not look at comments", async () => {
    expect(await errorOf(`# \${UNSET}\n${ACCOUNTS}`)).toBe("");
  });
});

describe("a bad config", () => {
  const CLIENT = "clients:\n  - id: ci\n    key: ci-key\n";

  it.each([
    ["    baseURL: x", 'FILE:5: accounts[0].baseURL is not a known key. Did you mean "baseUrl"?'],
    ["timeouts:\n  idleMs: 5", 'FILE:6: timeouts.idleMs is not a known key. Did you mean "idle"?'],
    ["colour: red", "FILE:5: colour is not a known key. Use one of: "],
    ["timeouts:\n  idle: 600", "FILE:6: timeouts.idle must be a duration with its unit"],
    ["timeouts:\n  turn: 30d", "timeouts.turn must be a duration with its unit, from 1ms to 24d"],
    ["timeouts:\n  turn: -5s", "timeouts.turn must be a duration"],
    ["usage: { retention: 3M }", "usage.retention must be a duration"],
    ["limits: { maxMessage: big }", "limits.maxMessage must be a size such as"],
    ["limits: { maxSockets: 5.000 }", "limits.maxSockets must be a whole number"],
    ["limits: { maxSockets: 5,000 }", 'FILE:5: The config has an entry that is not "key: value".'],
    ["listen: 127.0.0.1:80800", "FILE:5: listen must be an address"],
    ["models: [{ match: a-*, use: x }, { match: a-b-*, use: y }]", "FILE:5: models[1] is never used, since models[0]"],
    ["models: [{ match: '*', effort: low }, { match: a, use: y }]", "FILE:5: models[1] is never used, since models[0]"],
    ["    models: gpt", "FILE:5: accounts[0].models must be a list"],
    ["    models: [“gpt”]", "accounts[0].models[0] must be text that is not empty, and not in typographic quotes."],
    ["    baseUrl: http://127.0.0.1:1/v1/responses", "accounts[0].baseUrl must be a URL such as"],
    ["    transport: websockets", 'FILE:5: accounts[0].transport names no known transport. Did you mean "websocket"?'],
    ["    apiKeyFile: key.txt", "FILE:2: accounts[0] has apiKey and apiKeyFile. Keep one."],
    ["  - { id: b, apiKey: k }", "FILE:5: accounts[1].kind is missing. Add it. It is openai"],
    ["  - { id: b, kind: openai }", "FILE:5: accounts[1] has no credential."],
    ["  - { id: b, kind: azure, apiKey: k }", "FILE:5: accounts[1].baseUrl is missing."],
    ["  - { id: main, kind: openai, apiKey: k }", "FILE:5: accounts[1].id is the same as accounts[0].id."],
    ["    project: ${UNSET}", "FILE:5: accounts[0].project needs the environment variable UNSET, which is not set."],
    ["    project: ${UNSET}", "Set it before Turnpike starts."],
    ["admin: { key: ${KEY} }", "FILE:5: The config is not valid YAML. "],
    ["\tpriority: 1", "FILE:5: The config is not valid YAML. It is indented with a tab."],
    ["    kind: codex", "FILE:5: The config is not valid YAML. A key is given twice."],
    ["tracing: { endpont: x }", 'tracing.endpont is not a known key. Did you mean "endpoint"?'],
    [
      `${CLIENT}  - { id: b, keyHash: ${hashKey("ci-key")} }`,
      "FILE:8: clients[1].keyHash is the same as clients[0].key.",
    ],
    ['clients: [{ id: ci, key: "" }]', "clients[0].key must be a key that is not empty"],
    [`${CLIENT}admin: { key: ci-key }`, "FILE:8: admin.key is the same as clients[0].key."],
    [`${CLIENT}    team: red`, "FILE:8: clients[0].team names no known team. None is defined."],
    [`${CLIENT}    accounts: [mian]`, 'clients[0].accounts[0] names no known account. Did you mean "main"?'],
    [
      `${CLIENT}    budgets: [{ per: day, cost: 5 }]`,
      "clients[0].budgets[0].cost is in money, but the config has no prices.",
    ],
    [`${CLIENT}    budgets: [{ per: day }]`, "clients[0].budgets[0] limits nothing."],
  ])("names the place and the fix for %j", async (text, expected) => {
    expect(await errorOf(ACCOUNTS + text)).toContain(expected);
  });

  it.each([
    ["an empty file", "", "accounts is missing."],
    ["a non-breaking space", ACCOUNTS.replace("kind: ", "kind:\u00a0"), "has a non-breaking space"],
    [
      "a non-breaking space some lines before the parser fails",
      `listen:\u00a08080\n\n# The pool.\n${ACCOUNTS}`,
      "FILE:1: The config is not valid YAML. The line has a non-breaking space.",
    ],
    ["a Markdown fence", `\`\`\`yaml\n${ACCOUNTS}\`\`\``, "Remove the Markdown fence."],
    ["a list", "- a", "The config must be a mapping"],
    ["UTF-16", Buffer.from(`\uFEFF${ACCOUNTS}`, "utf16le"), "is saved as UTF-16, or is not text. Save it as UTF-8."],
  ])("names the cause for %s", async (_, text, expected) => {
    expect(await errorOf(text)).toContain(expected);
  });

  it("reports every problem, in the file's order", async () => {
    const lines = (await errorOf(`redis: x\n${ACCOUNTS}listen: x\nlisen: 1`)).split("\n");
    expect(lines.map((line) => line.split(" ", 2).join(" "))).toEqual([
      "FILE:1: redis",
      "FILE:6: listen",
      "FILE:7: lisen",
    ]);
  });

  it.each([
    `    priority: ${SECRET}`,
    `    transport: ${SECRET}`,
    `    baseUrl: https://user:${SECRET}@127.0.0.1/v1`,
    `    ${SECRET}: 1`,
    `admin: { key:${SECRET} }`,
    `admin: { key: "${SECRET} }`,
    `admin: { key: "Bearer ${SECRET}" }`,
    `admin:\n  key: *${SECRET}`,
    `admin:\n  key: !${SECRET}`,
    `redis: http://:${SECRET}@127.0.0.1`,
    `clients: ${SECRET}`,
  ])("never quotes the secret in %j", async (text) => {
    const message = await errorOf(ACCOUNTS + text);
    expect(message).toMatch(/^FILE/);
    expect(message).not.toContain("secret-marker");
  });
});

describe("docs/configuration.md", () => {
  const page = readFileSync(new URL("../../../docs/configuration.md", import.meta.url), "utf8");

  it("has examples that are valid", async () => {
    const env = new Proxy({}, { get: (_, name) => `value-of-${String(name)}` });
    const examples = [...page.matchAll(/```yaml\n([^`]+)```/g)].map(([, text]) => text);
    expect(examples.length).toBeGreaterThan(1);
    for (const text of examples) {
      writeFileSync(file, /^accounts:/m.test(text) ? text : ACCOUNTS + text);
      await expect(loadConfig(file, { env })).resolves.toBeDefined();
    }
  });

  it("names every key, with the page of limits that it links to", () => {
    const pages = page + readFileSync(new URL("../../../docs/limits.md", import.meta.url), "utf8");
    const keysOf = (ast) => [
      ...(ast.propertySignatures ?? []).flatMap(({ name, type }) => [name, ...keysOf(type)]),
      ...[...(ast.types ?? []), ...(ast.rest ?? []), ...(ast.indexSignatures ?? []).map(({ type }) => type)].flatMap(
        keysOf,
      ),
    ];
    const keys = keysOf(ConfigSchema.ast);
    expect(keys).toContain("cachedInput");
    expect(keys.filter((key) => !new RegExp(`[\`.]${key.replace("$", "\\$")}[\`.]`).test(pages))).toEqual([]);
  });
});
