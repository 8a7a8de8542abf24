// programs/ holds, word for word, the examples of version 0.1.0 and the programs in its docs that import Turnpike. The
// examples run under the tests that they had then, whose only change is the path to the test helpers.
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { loadPlugins, sseTransport } from "turnpike";
import { collect, fakeUpstream, testPipeline, textResponse, toolCallResponse, turnFor } from "turnpike/testkit";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { typeErrorsIn } from "../support/type-check.js";

const PROGRAMS = new URL("programs/", import.meta.url);

vi.mock("node:test", () => ({ test: it }));
// What the docs only declare.
Object.assign(globalThis, {
  accounts: [],
  transport: sseTransport(),
  instructionsFor: async (id) => `Rules for ${id}.`,
});

it("compiles every program of the last release", () => {
  const files = readdirSync(PROGRAMS, { recursive: true }).filter((name) => /(?<!\.test)\.ts$/.test(name));
  expect(files).toHaveLength(22);
  const sources = files.map((name) => [name, readFileSync(new URL(name, PROGRAMS), "utf8")]);
  expect(typeErrorsIn(Object.fromEntries(sources))).toEqual([]);
});

describe("the tests in its docs", async () => {
  await import("./programs/docs/cap-output-check.js");
  await import("./programs/docs/transport-check.js");
});

it.each(["virtual-time", "mock-upstream", "own-chain"])("runs %s to its end", async (name) => {
  await expect(import(`./programs/docs/${name}.ts`)).resolves.toBeDefined();
});

describe("the policies in its docs", () => {
  const program = (name) => import(`./programs/docs/${name}.ts`);
  const plugin = (name, options) =>
    loadPlugins([{ module: fileURLToPath(new URL(`docs/${name}.ts`, PROGRAMS)), options }]);
  async function run(extensions, body, answer = textResponse("Hello.")) {
    const upstream = fakeUpstream(answer);
    const pipeline = testPipeline({ upstream: upstream.handler, ...extensions });
    onTestFinished(pipeline.close);
    const events = await collect(pipeline.handler(turnFor(body)));
    return { events, sent: upstream.turns[0].request.toJSON() };
  }

  it("change requests", async () => {
    expect((await run(await plugin("cap-output"))).sent.max_output_tokens).toBe(4096);
    expect((await run(await plugin("cap-plugin", { limit: 7 }))).sent.max_output_tokens).toBe(7);
    const { houseRules } = await program("house-rules");
    expect((await run({ policies: [houseRules] })).sent.instructions).toBe("Rules for test.");
  });

  it("refuse turns", async () => {
    const { noStorage } = await program("no-storage");
    await expect(run({ policies: [noStorage] })).rejects.toMatchObject({ code: "store_not_allowed" });
    await expect(run(await plugin("allow-small"))).rejects.toMatchObject({ code: "model_not_allowed" });
    const { events } = await run(await plugin("guard-plugin"), {}, toolCallResponse("rm"));
    expect(events.at(-1).failure.type).toBe("tool_call_refused");
  });

  it("change events", async () => {
    const { dropPadding } = await program("drop-padding");
    const padded = textResponse("Hello.").map((event) => event.with({ obfuscation: "xx" }));
    const { events } = await run({ policies: [dropPadding] }, {}, padded);
    expect(events.find(({ type }) => type.endsWith(".delta")).fields.has("obfuscation")).toBe(false);
  });

  it("choose accounts", async () => {
    const strategy = vi.fn((await program("least-busy")).leastBusy);
    await run({ strategy });
    expect(strategy).toHaveReturnedWith(expect.objectContaining({ inFlight: 0 }));
  });
});
