import { faults } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { readsPages, runLibrary } from "./support/libraries.js";
import { startPool } from "./support/pool.js";

const FINISHED = { text: "Text of page 1. Text of page 2. Text of page 3.", pagesRead: [1, 2, 3] };

// pi's Codex provider reads an account id from its key, so the key must have the shape of a JWT.
const claims = { "https://api.openai.com/auth": { chatgpt_account_id: "turnpike" } };
const apiKey = `turnpike.${btoa(JSON.stringify(claims))}.system-test-secret`;

describe.each([
  { program: "sdk", mode: "plain" },
  { program: "sdk", mode: "stream" },
  { program: "sdk", mode: "websocket" },
  { program: "agents", mode: "plain" },
  { program: "agents", mode: "stream" },
  { program: "agents", mode: "websocket" },
  { program: "pi", mode: "openai" },
  { program: "pi", mode: "sse" },
  { program: "pi", mode: "websocket" },
])("$program in mode $mode", ({ program, mode }) => {
  const start = (options) =>
    startPool({ respond: readsPages(3), config: { clients: [{ id: "test", key: apiKey }] }, ...options });
  const runLoop = (gateway) => runLibrary(program, { baseUrl: gateway.url, apiKey, mode });

  it("finishes a tool loop on Codex logins, when the first breaks halfway", async () => {
    const { gateway, a, b } = await start({ kind: "codex" });
    a.always(faults.events([{ type: "codex.rate_limits" }, { type: "response.metadata", headers: {} }]));
    a.always(faults.reset("preamble"), () => a.requests.length > 2);

    expect(await runLoop(gateway)).toEqual(FINISHED);
    const transport = mode === "websocket" ? "websocket" : "sse";
    expect(b.requests).toMatchObject([{ transport }, { transport }]);
  });

  it("has only each tool result uploaded on `transport: websocket`", async () => {
    const { gateway, mock } = await start({ transport: "websocket" });

    expect(await runLoop(gateway)).toEqual(FINISHED);
    expect(mock.requests.slice(1)).toMatchObject(
      [0, 1, 2].map((parent) => ({
        socket: 1,
        body: { previous_response_id: mock.requests[parent].responseId, input: [{ type: "function_call_output" }] },
      })),
    );
  });
});
