import { readFileSync } from "node:fs";
import { join } from "node:path";
import { errors, faults, textOf } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { scratchDir } from "../test/support/index.js";
import { clientExample } from "./support/client-examples.js";
import { runClaudeCode, runOpencode } from "./support/coding-agents.js";
import { ISOLATED_ORIGIN, runIsolated } from "./support/isolated.js";
import { startPool } from "./support/pool.js";
import { CLIENTS, cleanEnvironment, node24 } from "./support/programs.js";

const STEPS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];
const config = parse(clientExample("claude-*"));
const CLAUDE_SETTINGS = clientExample("ANTHROPIC_BASE_URL");
const OPENCODE_SETTINGS = clientExample("{env:TURNPIKE_KEY}");

const resultsIn = ({ context, body }) =>
  (context.length > 0 ? context : body.input).filter(({ type }) => type === "function_call_output");
const hasTools = ({ body }) => body.tools?.some(({ type }) => type === "function");
const isDelta = ({ body }) => body.previous_response_id !== undefined;

/** Plays a model that reasons, speaks and makes each of `calls` in turn. Any side request gets a title. */
const makes = (calls) => (request) => {
  if (!hasTools(request)) return "A title";
  const call = calls[resultsIn(request).length];
  return call ? { reasoning: "Next step.", text: "Working.", toolCalls: [call] } : "All done.";
};

/** The first account is spent after the fifth step, and the eighth breaks after its call. */
async function startTroubledPool(callFor) {
  const pool = await startPool({ respond: makes(STEPS.map(callFor)), transport: "websocket", config });
  const stepsDone = () =>
    pool.mock.requests.filter((request) => hasTools(request) && request.outcome === "completed").length;
  pool.a.always(faults.error(errors.spent()), () => stepsDone() >= 5);
  pool.b.once(
    [faults.hold(50, "toolCallDone"), faults.reset("toolCallDone")],
    (request) => hasTools(request) && stepsDone() === 7,
  );
  return pool;
}

/** Both troubles struck, and nine in ten requests that followed a completed one on its account went up as deltas. */
function expectDeltasBetweenTroubles({ mock }) {
  const loop = mock.requests.filter(hasTools);
  expect(loop.map(({ outcome }) => outcome)).toEqual(expect.arrayContaining(["broken", "failed"]));
  const undisturbed = loop.filter(
    (request, at) => loop[at - 1]?.outcome === "completed" && loop[at - 1].account === request.account,
  );
  expect(undisturbed).toHaveLength(10);
  // No delta builds on the one request that was repaired, after the second account rejected the first one's reasoning.
  expect(undisturbed.filter(isDelta).length).toBeGreaterThanOrEqual(9);
  expect(loop.at(-1).context.filter(({ type }) => type === "reasoning").length).toBeGreaterThanOrEqual(5);
}

describe("a ten-step tool loop, with a break after a call and a spent account,", () => {
  it.each([
    ["anthropic", "plain"],
    ["anthropic", "stream"],
    ["run-tools", "plain"],
    ["run-tools", "stream"],
    ["ai-sdk", "chat"],
    ["ai-sdk", "messages"],
    ["langchain", "stream"],
  ])("is finished by %s in mode %s, and each tool runs once", async (program, mode) => {
    const pool = await startTroubledPool((page) => ({ name: "lookup", arguments: `{ "page": ${page}.0 }` }));
    const command = [node24(), `${program}.ts`, `${ISOLATED_ORIGIN}/v1`, pool.gateway.key, mode];
    const printed = await runIsolated(pool.gateway.origin, command, { cwd: CLIENTS, env: cleanEnvironment() });
    expect(JSON.parse(printed.trim().split("\n").at(-1))).toEqual({ text: "All done.", pagesRead: STEPS });
    expectDeltasBetweenTroubles(pool);
  });

  it.each([
    ["Claude Code", runClaudeCode, CLAUDE_SETTINGS, "Bash"],
    ["opencode", runOpencode, OPENCODE_SETTINGS, "bash"],
  ])("is finished by %s, and each tool runs once", async (_, run, settings, name) => {
    const pool = await startTroubledPool((step) => ({
      name,
      arguments: { description: "Note it", command: `echo ${step} >> steps.log` },
    }));
    const cwd = scratchDir();
    expect(await run({ gateway: pool.gateway, settings, cwd })).toBe("All done.");
    expect(readFileSync(join(cwd, "steps.log"), "utf8").trim().split("\n").map(Number)).toEqual(STEPS);
    expectDeltasBetweenTroubles(pool);
  });
});

describe("Claude Code", () => {
  const run = ({ gateway }, cwd?) => runClaudeCode({ gateway, settings: CLAUDE_SETTINGS, cwd });

  it("costs one full upload for each call whose arguments it edits, and the model sees the edit", async () => {
    const cwd = scratchDir();
    const file_path = join(cwd, "note.txt");
    const calls = {
      "another key order": { name: "Write", arguments: { content: "one\n", file_path } },
      "a plain read": { name: "Read", arguments: { file_path } },
      "a default left out": { name: "Edit", arguments: { file_path, old_string: "one", new_string: "two" } },
      "that default given": {
        name: "Edit",
        arguments: { file_path, old_string: "two", new_string: "six", replace_all: false },
      },
      "trailing spaces": { name: "Write", arguments: { file_path, content: "ten  \n" } },
      "a needless cd": { name: "Bash", arguments: { command: `cd ${cwd} && echo hi` } },
      "an escape": { name: "Bash", arguments: '{"command":"echo \\u00e9"}' },
    };
    const pool = await startPool({ respond: makes(Object.values(calls)), transport: "websocket", config });
    expect(await run(pool, cwd)).toBe("All done.");
    const followUps = pool.mock.requests.filter(hasTools).slice(1);
    expect(Object.keys(calls).filter((_, step) => !isDelta(followUps[step]))).toEqual([
      "a default left out",
      "trailing spaces",
      "a needless cd",
    ]);
    const { context } = followUps.at(-1);
    expect(context.filter(({ type }) => type === "reasoning")).toHaveLength(followUps.length);
    expect(context.filter(({ name }) => name === "Bash")[0].arguments).toBe('{"command":"echo hi"}');
  });

  it("keeps its main loop's deltas across a web search and a sub-agent", async () => {
    const url = "https://found.example/";
    const search = {
      id: "ws_1",
      type: "web_search_call",
      status: "completed",
      action: { type: "search", query: "q", sources: [{ type: "url", url }] },
    };
    const main = makes([
      { name: "ToolSearch", arguments: { query: "select:WebSearch" } },
      { name: "WebSearch", arguments: { query: "turnpikes" } },
      { name: "Agent", arguments: { description: "Help", prompt: "A task for the helper.", run_in_background: false } },
    ]);
    const isHelper = ({ context }) =>
      context.some((item) => item.role === "user" && textOf(item).includes("A task for the helper."));
    const respond = (request) => {
      if (request.body.tools?.[0].type === "web_search") return { text: "Found.", items: [search] };
      return isHelper(request) ? "Helped." : main(request);
    };
    const pool = await startPool({ respond, transport: "websocket", config });
    expect(await run(pool)).toBe("All done.");
    const loop = pool.mock.requests.filter((request) => hasTools(request) && !isHelper(request));
    expect(
      loop.slice(2).map(({ body }) => [body.previous_response_id !== undefined, JSON.stringify(body.input)]),
    ).toEqual([
      [true, expect.stringContaining(url)],
      [true, expect.stringContaining("Helped.")],
    ]);
  });
});

it.each([
  ["Claude Code", runClaudeCode, CLAUDE_SETTINGS, "Bash"],
  ["opencode", runOpencode, OPENCODE_SETTINGS, "bash"],
])("%s compacts after an overflow, and goes on", async (_, run, settings, name) => {
  const looping = makes(
    [1, 2, 3].map((step) => ({ name, arguments: { description: "Say it", command: `echo ${step}` } })),
  );
  const hasOverflowed = () => pool.mock.requests.some(({ outcome }) => outcome === "failed");
  const pool = await startPool({ respond: (request) => (hasOverflowed() ? "The gist." : looping(request)), config });
  pool.a.once(faults.error(errors.contextTooLong()), (request) => resultsIn(request).length === 3);
  // opencode's exit code still counts the overflow as an error.
  expect(await run({ gateway: pool.gateway, settings }).catch(String)).toContain("The gist.");
  expect(pool.mock.requests.at(-1).context.map(textOf).join()).toContain("The gist.");
});
