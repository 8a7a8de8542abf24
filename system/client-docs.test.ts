import { describe, expect, it } from "vitest";
import { clientExample, clientExamples } from "./support/client-examples.js";
import { runCodex } from "./support/codex.js";
import { runIsolated } from "./support/isolated.js";
import { readsPages, runLibrary } from "./support/libraries.js";
import { startPool } from "./support/pool.js";
import { CLIENTS, cleanEnvironment, node24, runProgram } from "./support/programs.js";

const startGreeter = async () => (await startPool({ respond: () => "Hello there." })).gateway;

// The settings for Claude Code and opencode are run by dialect-clients.test.ts.
describe("docs/clients.md", () => {
  it("has settings with which Codex completes a turn", async () => {
    const { origin, key } = await startGreeter();
    const config = clientExample("model_provider").replace("http://127.0.0.1:8080", origin);
    expect(await runCodex({ config, env: { TURNPIKE_KEY: key } })).toMatchObject({
      text: "Hello there.",
      complaints: [],
    });
  });

  it.each(clientExamples("js"))("has a program, number %$, that prints the answer", async (example) => {
    const { origin, key } = await startGreeter();
    const options = { cwd: CLIENTS, env: { ...cleanEnvironment(), TURNPIKE_KEY: key } };
    expect(await runIsolated(origin, [node24(), "--input-type=module", "--eval", example], options)).toContain(
      "Hello there.",
    );
  });

  it("makes a key that both pi's Codex provider and the gateway accept", async () => {
    const options = { cwd: CLIENTS, env: cleanEnvironment() };
    const key = (await runProgram("sh", ["-ec", clientExample("chatgpt_account_id")], options)).trim();
    const { gateway } = await startPool({ respond: readsPages(1), config: { clients: [{ id: "pi", key }] } });
    const { text } = await runLibrary("pi", { baseUrl: gateway.url, apiKey: key, mode: "websocket" });
    expect(text).toBe("Text of page 1.");
  });
});
