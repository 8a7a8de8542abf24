import { readdirSync } from "node:fs";
import { guardToolCalls } from "@turnpike/policies";
import { describe, expect, it } from "vitest";
import { scratchDir, startGateway } from "../test/support/index.js";
import { codexConfig, runCodex, stepsDone } from "./support/codex.js";

describe.each([
  { client: "WebSocket", supports_websockets: true },
  { client: "HTTP", supports_websockets: false },
])("Codex over $client behind guardToolCalls", ({ supports_websockets }) => {
  /** The model makes one file a request, and would stop after two. */
  async function start(check, before) {
    const dir = scratchDir();
    const respond = (request) => {
      const step = stepsDone(request) + 1;
      const call = { name: "exec_command", arguments: { cmd: `touch ${dir}/step-${step}`, login: false } };
      return step > 2 ? "All done." : { ...before, toolCalls: [call] };
    };
    const { url, key, mock } = await startGateway({ policies: [guardToolCalls(check)], mock: { respond } });
    return {
      run: runCodex(codexConfig(url, key, { supports_websockets })),
      filesMade: () => readdirSync(dir),
      requests: () => mock.requests.filter(({ prewarm }) => !prewarm).length,
    };
  }

  it("runs the calls that are allowed", async () => {
    const { run, filesMade } = await start(async () => true);
    expect(await run).toMatchObject({ text: "All done.", complaints: [] });
    expect(filesMade()).toEqual(["step-1", "step-2"]);
  });

  it.each([
    ["is the first output", {}],
    ["follows other output", { reasoning: "A file is needed.", text: "Making it." }],
  ])("neither runs nor retries a refused call that %s, and shows why", async (_, before) => {
    const check = async (call) => !call.arguments.includes("step-2") || { refuse: "One step is enough." };
    const { run, filesMade, requests } = await start(check, before);
    await expect(run).rejects.toThrow(/turn\.failed.*One step is enough/);
    expect([filesMade(), requests()]).toEqual([["step-1"], 2]);
  });

  it("neither runs nor retries a call whose check throws", async () => {
    const { run, filesMade, requests } = await start(() => Promise.reject(new TypeError("The checker is down.")));
    await expect(run).rejects.toThrow(/turn\.failed.*threw TypeError/);
    expect([filesMade(), requests()]).toEqual([[], 1]);
  });
});
