import { faults, PAIRS } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { accountsOf, PAIR_TITLE } from "../support/pairs.js";

// Errors that users have reported from real upstreams. Each title names the GitHub repository and thread.

const status = (code, message, more = {}) => faults.error({ status: code, message, ...more });
const inStream = (event) => [faults.events([event]), faults.stall()];
const failed = (error) => inStream({ type: "response.failed", response: { id: "resp_1", error } });

const OVER_CONTEXT = "the request exceeds the available context size. try increasing the context size";
const AZURE_TOKENS =
  "Requests to the Responses_Create Operation have exceeded token rate limit of your current OpenAI S0 pricing tier.";

const THE_REQUESTS_OWN = [
  ["ggml-org/llama.cpp/pull/15780", "context size", status(500, OVER_CONTEXT, { type: "exceed_context_size_error" })],
  [
    "oobabooga/textgen/issues/7257",
    "context size",
    inStream({ error: { code: 400, message: OVER_CONTEXT, type: "exceed_context_size_error" } }),
  ],
  ["sgl-project/sglang/pull/20027", "too long", inStream({ error: { code: 400, message: "The input is too long." } })],
  [
    "ollama/ollama/issues/18241",
    "System message",
    status(
      500,
      "\n------------\nWhile executing CallExpression at line 85\nError: Jinja Exception: System message must be at the beginning.",
    ),
  ],
  ["Soju06/codex-lb/issues/1530", "No tool output", status(400, "No tool output found for tool search call call_1.")],
  [
    "openai/codex-plugin-cc/issues/561",
    "newer version",
    status(400, "The 'x' model requires a newer version of Codex. Please upgrade."),
  ],
];

const ABOUT_THIS_REQUEST = [
  ["ggml-org/llama.cpp/issues/19774", "no_capacity", status(500, "Context size has been exceeded.")],
  [
    "continuedev/continue/issues/11715",
    "no_capacity",
    status(500, "model requires more system memory (5.0 GiB) than is available (3.9 GiB)"),
  ],
  [
    "continuedev/continue/issues/10150",
    "no_capacity",
    status(400, 'Failed to load model "x". Error: Error loading model.'),
  ],
  [
    "pollinations/pollinations/issues/6260",
    "no_capacity",
    status(
      429,
      "The system is currently experiencing high demand and cannot process your request. Your request exceeds the maximum usage size allowed during peak load.",
    ),
  ],
  [
    "vanderschaarlab/climb/issues/1",
    "exceeds_limit",
    status(429, `${AZURE_TOKENS} Please retry after 86400 seconds.`, { code: "429" }),
  ],
  [
    "jasonacox/TinyLLM/issues/17",
    "exceeds_limit",
    status(
      429,
      `litellm.RateLimitError: AzureException RateLimitError - Error code: 429 - {'error': {'code': '429', 'message': '${AZURE_TOKENS} Please retry after 86400 seconds.'}}`,
    ),
  ],
  [
    "lmstudio-ai/lmstudio-bug-tracker/issues/1730",
    "model_unsupported",
    status(400, "No models loaded. Please load a model.", { param: "model" }),
  ],
  [
    "BerriAI/litellm/issues/41810",
    "model_unsupported",
    status(403, "key not allowed to access model.", { type: "key_model_access_denied" }),
  ],
  ["openai/codex/issues/44577", "model_unsupported", status(401, "You are not authorized to access this model")],
  [
    "egoist/chatwise-releases/issues/942",
    "model_unsupported",
    status(400, "The responses operation does not work with the specified model, x.", {
      code: "OperationNotSupported",
    }),
  ],
];

const ABOUT_THE_UPSTREAM = [
  [
    "BerriAI/litellm/issues/31078",
    "no_credit",
    status(400, "Budget has been exceeded! Current cost: 26.0, Max budget: 0.25", { type: "budget_exceeded" }),
  ],
  [
    "ndycode/codex-multi-auth/pull/463",
    "deactivated",
    status(402, "", { code: "deactivated_workspace", body: '{"detail":{"code":"deactivated_workspace"}}' }),
  ],
  [
    "Soju06/codex-lb/issues/353",
    "deactivated",
    status(401, "Your OpenAI account has been deactivated, please check your email."),
  ],
  [
    "Soju06/codex-lb/issues/2064",
    "unauthorized",
    status(401, "Encountered invalidated oauth token for user, failing request", { code: "token_revoked" }),
  ],
  ["Soju06/codex-lb/issues/2239", "rate_limited", status(429, "Rate limit exceeded")],
  ["openai/codex/issues/23006", "rate_limited", failed({ message: "Too Many Requests" })],
  ["openai/codex/issues/6710", "server_error", failed(null)],
  [
    "responsibleai/ASSERT/issues/129",
    "server_error",
    status(404, "Azure OpenAI Responses API is not enabled in this region.", { code: "NotFound" }),
  ],
  [
    "router-for-me/CLIProxyAPI/pull/5932",
    "server_error",
    inStream({
      type: "error",
      error: {
        type: "invalid_request_error",
        message: "stream error: stream disconnected before completion: stream closed before response.completed",
      },
    }),
  ],
  [
    "router-for-me/CLIProxyAPI/issues/5634",
    "overloaded",
    failed({ message: "Selected model is at capacity. Please try a different model." }),
  ],
  [
    "valentinfrlch/ha-llmvision/issues/648",
    "overloaded",
    status(503, "server busy, please try again.  maximum pending requests exceeded"),
  ],
];

describe.each(PAIRS.filter(({ client, upstream }) => client === upstream))(PAIR_TITLE, (pair) => {
  const meet = async (fault) => {
    const test = await startGateway({ pair, accounts: ["a", "b"] });
    const stop = test.a.always(fault);
    const result = await (await test.connect()).turn({ input: "hi" });
    stop();
    const { attempts } = await test.summary();
    const nextTurn = async () => (await (await test.connect()).turn({ input: "other", model: "other" })).text;
    return { ...test, result, reason: attempts[0].failure?.reason, nextTurn };
  };

  it.each(THE_REQUESTS_OWN)("%s is passed on from one send", async (_report, words, fault) => {
    const { result, mock, nextTurn } = await meet(fault);
    expect([result.status, result.error?.message]).toEqual([400, expect.stringContaining(words)]);
    expect(accountsOf(mock.requests)).toEqual(["a"]);
    expect(await nextTurn()).toBe("Hello from a.");
  });

  it.each(ABOUT_THIS_REQUEST)("%s is %s, and leaves the account to others", async (_report, expected, fault) => {
    const { result, reason, nextTurn } = await meet(fault);
    expect([result.text, reason, await nextTurn()]).toEqual(["Hello from b.", expected, "Hello from a."]);
  });

  it.each(ABOUT_THE_UPSTREAM)("%s is %s, and the turn moves", async (_report, expected, fault) => {
    const { result, reason } = await meet(fault);
    expect([result.text, reason]).toEqual(["Hello from b.", expected]);
  });

  it("openai/openai-python/issues/937 names its wait in a header of its own", async () => {
    const { a, connect } = await startGateway({ pair });
    a.always(status(429, AZURE_TOKENS, { headers: { "x-rate-limit-reset-tokens": "55" } }));
    const { headers } = await (await connect()).turn({ input: "hi" });
    expect([Number(headers["retry-after"]) > 45, a.requests.length]).toEqual([true, 1]);
  });
});

it("lmstudio-ai/lmstudio-bug-tracker/issues/618 answers 200 for an endpoint that it lacks", async () => {
  const { a, fetch } = await startGateway({ accounts: ["a", "b"] });
  const body = '{"error":"Unexpected endpoint or method. (POST /v1/alpha/search)"}';
  a.always(faults.onCall("search", faults.error({ status: 200, body })));
  const reply = await fetch("/v1/alpha/search", { method: "POST", body: '{"model":"mock-model"}' });
  expect(await reply.json()).toMatchObject({ output: "Search results from b." });
});
