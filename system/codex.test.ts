import { errors, faults, transcript } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { codexConfig, runCodex, runsCommands, stepsDone } from "./support/codex.js";
import { startPool } from "./support/pool.js";
import { startRelay } from "./support/relay.js";

const TURN_STATE = "x-codex-turn-state";
const finished = (steps) => ({
  text: "All done.",
  complaints: [],
  stepsRun: Array.from({ length: steps }, (_, index) => index + 1),
});
const turnStateOf = ({ body, headers }) => body.client_metadata?.[TURN_STATE] ?? headers[TURN_STATE];

/** The usage poll must agree with the error, or the gateway takes it for a reset and uses the account again. */
function spendAtStep(account, step, after = "request") {
  account.always((request) => {
    if (stepsDone(request) + 1 < step) return undefined;
    account.set({ quota: { usedPercent: 100 } });
    return faults.error(errors.spent(), { after });
  });
}

describe.each([
  { client: "WebSocket", transport: "websocket" },
  { client: "WebSocket", transport: "sse" },
  { client: "HTTP", transport: "websocket" },
  { client: "HTTP", transport: "sse" },
])("Codex over $client, with $transport upstream", ({ client, transport }) => {
  const codex = ({ url, key }, provider = {}) =>
    runCodex(codexConfig(url, key, { supports_websockets: client === "WebSocket", ...provider }));
  const noRetries = { stream_max_retries: 0, request_max_retries: 0 };

  it("runs its tool once while the first account resets every connection", async () => {
    const { gateway, a, b } = await startPool({ respond: runsCommands(1), transport });
    a.always(faults.reset("preamble"), (request) => !request.prewarm);

    expect(await codex(gateway, noRetries)).toEqual(finished(1));
    expect(a.requests.at(-1)).toMatchObject({ outcome: "broken", transport });
    expect(b.requests).toMatchObject([
      { outcome: "completed", transport },
      { outcome: "completed", transport },
    ]);
  });

  it("retries by itself, and runs no tool twice, when the account is spent just after a tool call", async () => {
    const { gateway, a, b } = await startPool({ respond: runsCommands(3), kind: "codex", transport });
    spendAtStep(a, 2, "toolCallDone");

    expect(await codex(gateway)).toMatchObject({ text: "All done.", stepsRun: [1, 2, 3] });
    expect(a.requests.at(-1).outcome).toBe("failed");
    expect(b.requests.map(stepsDone)).toEqual([2, 3]);
  });

  it("waits out a silence of twice its idle limit after the preamble, on one upstream request", async () => {
    const idleLimitMs = 3000;
    const config = { timeouts: { keepalive: "200ms" } };
    const { gateway, mock, a } = await startPool({ respond: runsCommands(0), transport, config });
    a.always(faults.hold(2 * idleLimitMs, "preamble"), (request) => !request.prewarm);

    expect(await codex(gateway, { stream_idle_timeout_ms: idleLimitMs })).toEqual(finished(0));
    expect(mock.requests.filter((request) => !request.prewarm)).toHaveLength(1);
  });

  it("gets its turn state, which goes back to the account that issued it and to no other", async () => {
    const { gateway, a, b } = await startPool({ respond: runsCommands(2), kind: "codex", transport });
    a.once(faults.headers({ [TURN_STATE]: "issued-by-a" }), (request) => !request.prewarm);
    spendAtStep(a, 3);

    expect(await codex(gateway)).toEqual(finished(2));
    expect(a.requests.filter(stepsDone).map(turnStateOf)).toEqual(["issued-by-a", "issued-by-a"]);
    expect(b.requests.map(turnStateOf)).toEqual([undefined]);
  });
});

describe("Codex over WebSocket", () => {
  it("prewarms, calls a tool and follows up, as deltas on one upstream socket", async () => {
    const { gateway, mock } = await startPool({ respond: runsCommands(1) });

    expect(await runCodex(codexConfig(gateway.url, gateway.key))).toEqual(finished(1));
    const [prewarm, first] = mock.requests;
    expect(mock.requests).toMatchObject([
      { socket: 1, prewarm: true },
      { socket: 1, body: { previous_response_id: prewarm.responseId } },
      { socket: 1, body: { previous_response_id: first.responseId, input: [{ type: "function_call_output" }] } },
    ]);
  });

  it("keeps the system prompt that it sends only in a prewarm, when the upstream is SSE", async () => {
    const { gateway, mock } = await startPool({ respond: runsCommands(0), transport: "sse" });
    const direct = mock.account("direct");
    await runCodex({ ...codexConfig(direct.baseUrl, direct.apiKey), model: "gpt-5.5" });
    const [systemPrompt] = transcript(direct.requests[0].context);

    expect(await runCodex({ ...codexConfig(gateway.url, gateway.key), model: "gpt-5.5" })).toEqual(finished(0));
    expect(systemPrompt).toMatch(/^developer: .+/);
    expect(mock.account("a").requests.map(({ context }) => transcript(context)[0])).toEqual([systemPrompt]);
  });

  it("finishes ten steps on one socket, with the upstream socket killed at each and the account spent halfway", async () => {
    const { gateway, mock, a } = await startPool({ respond: runsCommands(10), kind: "codex" });
    for (const account of [a, mock.account("b")]) account.always(faults.reset("terminal"));
    spendAtStep(a, 6);
    const relay = await startRelay(gateway.url);

    expect(await runCodex(codexConfig(relay.url, gateway.key))).toEqual(finished(10));
    expect(relay.connections).toBe(1);
    const steps = mock.requests.filter((request) => request.outcome === "completed" && !request.prewarm);
    expect(steps.map((step) => step.account).join("")).toBe("aaaaabbbbbb");
    expect(new Set(steps.map((step) => step.socket)).size).toBe(11);
    for (const [index, step] of steps.slice(1).entries()) {
      const { context, output } = steps[index];
      expect(transcript(step.context.slice(0, -1))).toEqual(transcript([...context, ...output]));
    }
  });
});
