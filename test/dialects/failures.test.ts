import { createGate, errors, faults, waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { CHAT, DIALECTS, eventsIn, MESSAGES, start } from "./support.js";

const CALL = { toolCalls: [{ name: "lookup", arguments: { page: 1 } }] };
const ENDINGS = /"finish_reason":"|\[DONE\]|message_delta|message_stop/;
const STARTS = /"role":"assistant"/g;

/** Reads a reply as it comes. */
function watch(response) {
  const seen = { text: "" };
  const ended = (async () => {
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) seen.text += text;
    return seen.text;
  })();
  return { until: (pattern) => waitFor(() => pattern.test(seen.text)), ended };
}

describe.each(DIALECTS.flatMap((dialect) => ["sse", "websocket"].map((upstream) => ({ dialect, upstream }))))(
  "a $dialect.name client over $upstream",
  ({ dialect, upstream }) => {
    const startPool = (options) => start({ accounts: ["a", "b"], pair: { client: "sse", upstream }, ...options });
    const keepalive = dialect === CHAT ? /^: keepalive$/m : /^event: ping$/m;

    it("does not see a failover", async () => {
      const gateway = await startPool();
      gateway.a.always(faults.reset("preamble"));
      expect(dialect.textOf(await dialect.ask(gateway, {}, true))).toBe("Hello from b.");
    });

    it("gets keepalives and one start, when the failover comes after the stream has begun", async () => {
      const { a, post } = await startPool({ timeouts: { keepalive: "20ms" } });
      const gate = createGate();
      a.always([faults.hold(gate, "preamble"), faults.reset("preamble")]);
      const reply = watch(await post(dialect, { stream: true }));
      await reply.until(keepalive);
      gate.release();
      const text = await reply.ended;
      expect(text.match(STARTS)).toHaveLength(1);
      expect(text).toMatch(ENDINGS);
    });

    it("gets keepalives while a call that it may not see yet is streaming", async () => {
      const slowCall = { toolCalls: [{ name: "lookup", arguments: `{"a":"${":".repeat(20_000)}"}` }], paceMs: 1 };
      const { post } = await startPool({ timeouts: { keepalive: "200ms" }, mock: { respond: () => slowCall } });
      const reader = (await post(dialect, { stream: true })).body.pipeThrough(new TextDecoderStream()).getReader();
      expect((await reader.read()).value).toMatch(keepalive);
      await reader.cancel();
    });

    it.each([faults.reset, faults.close])("gets an error, no call and no ending after a break", async (breakAt) => {
      const { a, b, post } = await startPool({ mock: { respond: () => ({ text: "Looking.", ...CALL }) } });
      a.once([faults.hold(30, "toolCallDone"), breakAt("toolCallDone")]);
      const text = await (await post(dialect, { stream: true })).text();
      expect(text).toContain("Looking.");
      expect(text).not.toContain("lookup");
      expect(text).not.toMatch(ENDINGS);
      expect(eventsIn(text).at(-1).error.type).toBe(dialect === CHAT ? "server_error" : "api_error");
      expect(b.requests).toEqual([]);
    });

    it("gets a status that its SDK retries, when the break comes after a call alone", async () => {
      const gateway = await startPool({ mock: { respond: () => CALL } });
      gateway.a.once(faults.close("toolCallDone"));
      expect(dialect.callsOf(await dialect.ask(gateway, {}, true, { maxRetries: 1 }))).toHaveLength(1);
      expect(gateway.summaries.map(({ outcome }) => outcome)).toEqual(["failed", "completed"]);
    });

    it.each([true, false])("never takes a cut answer for a whole one (stream: %s)", async (stream) => {
      const gateway = await startPool();
      gateway.a.once(faults.close("firstDelta"));
      await expect(dialect.ask(gateway, {}, stream)).rejects.toMatchObject({ error: expect.anything() });
    });

    it.each(["status", "failed"])("is told of an overflow (as %s) in the words that make it compact", async (as) => {
      const { a, post } = await startPool();
      a.once(
        faults.error(
          { ...errors.contextTooLong(), message: "Too much." },
          { as, after: as === "failed" ? "preamble" : "request" },
        ),
      );
      const response = await post(dialect, { stream: true });
      const { error } = await response.json();
      expect([response.status, error.code]).toEqual([400, "context_length_exceeded"]);
      expect(error.message).toMatch(dialect === CHAT ? /exceeds the context window/ : /^prompt is too long/);
    });

    it("cancels its turn by leaving", async () => {
      const { a, post } = await startPool();
      a.once(faults.stall("firstDelta"));
      await (await post(dialect, { stream: true })).body.cancel();
      await waitFor(() => a.requests[0].cancelled);
    });
  },
);

describe("an upstream that refuses what the translation asked for", () => {
  const NO_ENCRYPTION = {
    status: 400,
    param: "include",
    message: "Encrypted content is not supported with this model.",
  };
  const NO_SUMMARY = {
    status: 400,
    code: "unsupported_value",
    param: "reasoning.summary",
    message: "Your organization must be verified to generate reasoning summaries.",
  };

  it.each([
    [CHAT, NO_ENCRYPTION, ({ body }) => body.include, {}],
    [
      MESSAGES,
      NO_SUMMARY,
      ({ body }) => body.reasoning.summary,
      { thinking: { type: "enabled", budget_tokens: 2000 } },
    ],
  ])("serves the turn without it, and is not asked again (%#)", async (dialect, error, asks, body) => {
    const gateway = await start();
    gateway.a.always(faults.error(error), (request) => asks(request) !== undefined);
    for (const stream of [true, false])
      expect(dialect.textOf(await dialect.ask(gateway, body, stream))).toBe("Hello from a.");
    expect(gateway.a.requests.map(({ outcome }) => outcome)).toEqual(["failed", "completed", "completed"]);
    expect(gateway.a.requests[2].body.reasoning).toEqual(dialect === CHAT ? undefined : { effort: "medium" });
  });

  it("still refuses a Responses client, which asked for it itself", async () => {
    const { a, connect } = await start();
    a.always(faults.error(NO_ENCRYPTION), ({ body }) => body.include !== undefined);
    expect((await (await connect()).turn({ input: "Hi.", include: ["reasoning.encrypted_content"] })).status).toBe(400);
  });

  it.each(DIALECTS)("serves a $name stream though the account may not stream", async (dialect) => {
    const gateway = await start({ accounts: [{ id: "a", mock: { streaming: false } }] });
    expect(dialect.textOf(await dialect.ask(gateway, {}, true))).toBe("Hello from a.");
  });
});

describe("a Messages client's errors", () => {
  const failureOf = async (response) => [response.status, (await response.json()).error.type];

  it("have Anthropic's form, from the key to the pool", async () => {
    const { a, post, fetch, origin } = await start();
    const refused = await globalThis.fetch(`${origin}/v1/messages`, {
      method: "POST",
      headers: { "x-api-key": "wrong" },
    });
    expect(await refused.json()).toMatchObject({
      type: "error",
      error: { type: "authentication_error" },
      request_id: refused.headers.get("x-request-id"),
    });
    expect(await failureOf(await fetch("/v1/messages"))).toEqual([405, "invalid_request_error"]);
    expect(await failureOf(await fetch("/v1/messages?beta=true", { method: "POST", body: "{" }))).toEqual([
      400,
      "invalid_request_error",
    ]);
    a.always(faults.error(errors.spent()));
    const spent = await post(MESSAGES);
    expect([...(await failureOf(spent)), spent.headers.get("x-should-retry")]).toEqual([
      429,
      "rate_limit_error",
      "false",
    ]);
  });

  it.each(["/v1/v1/messages", "/v1/messages/batches"])("say at %s what is served, and where", async (path) => {
    const response = await (await start()).fetch(path, {
      method: "POST",
      headers: { "anthropic-version": "2023-06-01" },
    });
    expect((await response.json()).error).toMatchObject({
      type: "not_found_error",
      message: expect.stringMatching(/count_tokens.*without \/v1/),
    });
  });

  it.each([
    ["config", { models: ["mock-model"] }],
    ["upstream", { mock: { models: ["mock-model"] } }],
  ])("show the line that maps a name which the account's %s lacks", async (_, account) => {
    const { post } = await start({ accounts: [{ id: "a", ...account }] });
    const response = await post(MESSAGES, { model: "claude-opus-5-6", stream: true });
    expect(response.status).toBe(400);
    expect((await response.json()).error.message).toContain('models: [{ match: "claude-*", use: MODEL }]');
  });
});

describe.each(DIALECTS)("a $name client's malformed content", (dialect) => {
  it.each([
    [{ page: 1 }, '"messages[0].content" must be a string or a list.'],
    [[], '"messages" must hold at least one message with content.'],
  ])("is told what %j should have been", async (content, message) => {
    const response = await (await start()).post(dialect, { messages: [{ role: "user", content }] });
    expect([response.status, (await response.json()).error.message]).toEqual([400, message]);
  });
});
