import { errors, faults } from "@turnpike/testkit";
import OpenAI from "openai";
import { describe, expect, it } from "vitest";
import { CLIENT_KEY, scratchDir, startGateway, startMock } from "../test/support/index.js";
import { codexConfig, runCodex, runsCommands, stepsDone, stepsRunIn } from "./support/codex.js";
import { readsPages } from "./support/libraries.js";
import { runSdkLoop } from "./support/sdk-loop.js";
import { TROUBLES } from "./support/troubles.js";

const STEPS = [1, 2];

const codex = (provider, respond = runsCommands(STEPS.length)) => ({
  respond,
  lastWords: "All done.",
  run: async (url, key) => {
    const cwd = scratchDir();
    const { text } = await runCodex({ ...codexConfig(url, key, provider), cwd }).catch(asText);
    return { text, stepsRun: stepsRunIn(cwd) };
  },
});

const sdk = (mode) => ({
  respond: readsPages(STEPS.length),
  lastWords: "Read. Read.",
  run: async (url, key) => {
    const stepsRun = [];
    const { text } = await runSdkLoop(mode, url, key, stepsRun).then((text) => ({ text }), asText);
    return { text, stepsRun };
  },
});

const asText = (error) => ({ text: `failed: ${String(error?.message ?? JSON.stringify(error)).slice(-400)}` });

const CLIENTS = {
  "Codex over WebSocket": codex({}),
  "Codex over HTTP": codex({ supports_websockets: false }),
  "the SDK without streaming": sdk("plain"),
  "the SDK's stream": sdk("stream"),
  "the SDK's WebSocket": sdk("websocket"),
};

/** Where a client sends its turns. `a` has the trouble, and the login `b`, where there is one, cannot read what `a` made. */
const WAYS = {
  direct: async (respond) => {
    const a = (await startMock({ respond })).account("a");
    return { a, url: a.baseUrl, key: a.apiKey };
  },
  "through one account": (respond) => gatewayWith(["a"], respond),
  "through two accounts": (respond) =>
    gatewayWith(
      [
        { id: "a", transport: "websocket" },
        { id: "b", kind: "codex" },
      ],
      respond,
    ),
};

async function gatewayWith(accounts, respond) {
  const { a, url } = await startGateway({ accounts, mock: { respond }, timeouts: { firstEvent: "1s" } });
  return { a, url, key: CLIENT_KEY };
}

/** Runs one client each way, and says whether it got through with no gateway. */
async function compare(name, client, trouble) {
  const [direct, ...throughGateway] = await Promise.all(
    Object.entries(WAYS).map(async ([way, start]) => {
      const { a, url, key } = await start(client.respond);
      trouble(a);
      return { way, ...(await client.run(url, key)) };
    }),
  );
  const isDirectSuccess = direct.text === client.lastWords && String(direct.stepsRun) === String(STEPS);
  for (const { way, text, stepsRun } of throughGateway) {
    expect.soft(stepsRun, `${name}, ${way}: a tool ran twice`).toEqual([...new Set(stepsRun)]);
    if (isDirectSuccess) {
      expect.soft({ text, stepsRun }, `${name}, ${way}`).toEqual({ text: client.lastWords, stepsRun: STEPS });
    }
  }
  return isDirectSuccess;
}

describe("no client is worse off than with no gateway", () => {
  it.each(Object.keys(TROUBLES))("with %s", async (trouble) => {
    const compared = Object.entries(CLIENTS).map(([name, client]) => compare(name, client, TROUBLES[trouble]));
    expect(await Promise.all(compared), "no direct run succeeded, so nothing was compared").toContain(true);
  });

  it("with a rate limit just after Codex has compacted its conversation", async () => {
    const isCompacted = ({ context }) => context.some(({ type }) => type === "compaction");
    // The first answer reports a full context window, and the compaction item then stands for the first step.
    const respond = (request) => {
      const context = isCompacted(request) ? [{ type: "function_call_output" }, ...request.context] : request.context;
      const usage = stepsDone({ context }) === 0 ? { input: 5_000_000, output: 1 } : undefined;
      return { ...runsCommands(STEPS.length)({ context }), usage };
    };
    const limited = [];
    const trouble = (a) => {
      limited.push(a);
      a.once(faults.error(errors.rateLimited(1)), isCompacted);
    };
    const compared = [true, false].map((supports_websockets) =>
      compare("Codex", codex({ name: "OpenAI", supports_websockets }, respond), trouble),
    );
    expect(await Promise.all(compared)).toEqual([true, true]);
    expect(limited.map((a) => a.requests.some(({ error }) => error?.status === 429))).toEqual(Array(6).fill(true));
  });

  it("with a reply that breaks after a hosted tool has run, which the SDK alone would run again", async () => {
    const runs = await Promise.all(
      Object.values(WAYS).map(async (start) => {
        let runs = 0;
        const { a, url, key } = await start(() => ({ items: [{ id: `mcp_${++runs}`, type: "mcp_call" }] }));
        a.once(faults.reset("output"));
        const client = new OpenAI({ baseURL: url, apiKey: key });
        await client.responses.create({ model: "mock-model", input: "Go." }).catch(() => {});
        return runs;
      }),
    );
    expect(runs).toEqual([2, 1, 1]);
  });
});
