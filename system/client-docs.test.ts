import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { runCodex } from "./support/codex.js";
import { readsPages, runLibrary } from "./support/libraries.js";
import { startPool } from "./support/pool.js";
import { CLIENTS, cleanEnvironment, node24, ROOT, runProgram } from "./support/programs.js";

const page = readFileSync(join(ROOT, "docs/clients.md"), "utf8");
const examples = (language) =>
  page
    .split(`\`\`\`${language}\n`)
    .slice(1)
    .map((rest) => rest.split("```")[0]);

async function start(example) {
  const { gateway } = await startPool({ respond: () => "Hello there." });
  expect(example).toContain("http://127.0.0.1:8080");
  return { text: example.replace("http://127.0.0.1:8080", gateway.origin), env: { TURNPIKE_KEY: gateway.key } };
}

describe("docs/clients.md", () => {
  it("has settings with which Codex completes a turn", async () => {
    const { text, env } = await start(examples("toml")[0]);
    expect(await runCodex({ config: text, env })).toMatchObject({ text: "Hello there.", complaints: [] });
  });

  it.each(examples("js"))("has a program, number %$, that prints the answer", async (example) => {
    const { text, env } = await start(example);
    const options = { cwd: CLIENTS, env: { ...cleanEnvironment(), ...env } };
    expect(await runProgram(node24(), ["--input-type=module", "--eval", text], options)).toContain("Hello there.");
  });

  it("makes a key that both pi's Codex provider and the gateway accept", async () => {
    const key = (await runProgram("sh", ["-ec", examples("sh")[0]], { cwd: CLIENTS, env: cleanEnvironment() })).trim();
    const { gateway } = await startPool({ respond: readsPages(1), config: { clients: [{ id: "pi", key }] } });
    const { text } = await runLibrary("pi", { baseUrl: gateway.url, apiKey: key, mode: "websocket" });
    expect(text).toBe("Text of page 1.");
  });
});
