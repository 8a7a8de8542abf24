import { transcript } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { CHAT, DIALECTS, HI, MESSAGES, MODEL, SCHEMA, start } from "./support.js";

const text = (words) => ({ type: "text", text: words });
const inputText = (words) => ({ type: "input_text", text: words });
const IMAGE = { type: "input_image", image_url: "data:image/png;base64,AAAA", detail: "auto" };
const PDF = { type: "input_file", filename: "document.pdf", file_data: "data:application/pdf;base64,BBBB" };

/** A conversation with one finished call. */
const withCall = (dialect, { id = "call_1", name = "lookup", result = "Done." } = {}) =>
  dialect === CHAT
    ? [
        ...HI,
        {
          role: "assistant",
          content: null,
          tool_calls: [{ id, type: "function", function: { name, arguments: "{}" } }],
        },
        { role: "tool", tool_call_id: id, content: result },
      ]
    : [
        ...HI,
        { role: "assistant", content: [{ type: "tool_use", id, name, input: {} }] },
        { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: result }] },
      ];

describe.each(DIALECTS)("a $name request", (dialect) => {
  it.each(["openai", "codex"])("is served by a %s account, unstored and with its reasoning asked for", async (kind) => {
    const { upstreamBody, summary } = await start({ accounts: [{ id: "a", kind }] });
    expect(await upstreamBody(dialect, { temperature: 1, top_k: 3, seed: 1, presence_penalty: 1 })).toMatchObject({
      model: MODEL,
      store: false,
      include: ["reasoning.encrypted_content"],
      input: [{ type: "message", role: "user", content: [inputText("Hi.")] }],
    });
    expect(await summary()).toMatchObject({ dialect: dialect.name, outcome: "completed" });
  });

  it("names the fields that it drops in the turn's record, but not nulls or those that it carries", async () => {
    const { upstreamBody, summary } = await start({ accounts: [{ id: "a", kind: "openai" }] });
    await upstreamBody(dialect, { top_p: 1, top_k: 3, seed: 1, prediction: null, ...dialect.stop(["x"]) });
    expect((await summary()).attempts[0].droppedFields).toEqual(["top_k", "seed"]);
  });

  it("names only so many dropped fields, and no long one", async () => {
    const { upstreamBody, summary } = await start();
    const names = Array.from({ length: 100 }, (_, index) => `unknown_${index}`);
    await upstreamBody(dialect, Object.fromEntries(["x".repeat(65), ...names].map((name) => [name, 1])));
    expect((await summary()).attempts[0].droppedFields).toEqual(names.slice(0, 16));
  });

  it("keeps a later system message in its place, and the bytes before it as they were", async () => {
    const { upstreamBody } = await start();
    const first = await upstreamBody(dialect, {
      messages: [{ role: "user", content: [{ ...text("Hi."), cache_control: {} }] }],
    });
    const second = await upstreamBody(dialect, { messages: [...HI, { role: "system", content: "Be brief." }] });
    expect(transcript(second.input)).toEqual(["user: Hi.", "developer: Be brief."]);
    expect(JSON.stringify(second.input[0])).toBe(JSON.stringify(first.input[0]));
    expect(second.prompt_cache_key).toBe(first.prompt_cache_key);
  });

  it("sends a tool with strict off, and its schema's bytes as they came", async () => {
    const { gateway, mock } = await start();
    const schema = '{"type":"object","properties":{"n":{"maximum":12345678901234567890}}}';
    const body = JSON.stringify({ ...dialect.base, tools: [dialect.tool("lookup", "SCHEMA")] }).replace(
      '"SCHEMA"',
      schema,
    );
    await (await gateway.fetch({ id: "app" })(`http://127.0.0.1${dialect.path}`, { method: "POST", body })).text();
    expect(String(mock.requests[0].raw)).toContain(
      `{"type":"function","name":"lookup","parameters":${schema},"strict":false}`,
    );
  });

  it("mends the schemas that the upstream refuses, and leaves a property named pattern", async () => {
    const { upstreamBody } = await start();
    const properties = {
      pattern: { type: "string", pattern: "^a+$", default: { pattern: "(?=x)" } },
      word: { anyOf: [{ type: "string", pattern: "^(?!-)\\w+$" }, { pattern: "\\p{L}" }] },
      list: { type: "array" },
    };
    const tools = [dialect.tool("one", { type: "object", properties }), dialect.tool("two", { type: "object" })];
    expect((await upstreamBody(dialect, { tools })).tools.map(({ parameters }) => parameters)).toEqual([
      {
        type: "object",
        properties: {
          pattern: properties.pattern,
          word: { anyOf: [{ type: "string" }, {}] },
          list: { type: "array", items: {} },
        },
      },
      { type: "object", properties: {} },
    ]);
  });

  it("raises a tiny output limit to the upstream's least", async () => {
    expect((await (await start()).upstreamBody(dialect, { max_tokens: 1 })).max_output_tokens).toBe(16);
  });

  it("shortens long tool names alike everywhere, and shows the client its own", async () => {
    const gateway = await start({ mock: { respond: ({ body }) => ({ toolCalls: [{ name: body.tools[1].name }] }) } });
    const [other, name] = ["a", "b"].map((last) => `mcp__${"x".repeat(81)}${last}`);
    const reply = await dialect.ask(gateway, {
      messages: withCall(dialect, { name }),
      tools: [dialect.tool(other), dialect.tool(name)],
      tool_choice: dialect === CHAT ? { type: "function", function: { name } } : { type: "tool", name },
    });
    const { tools, input, tool_choice } = gateway.mock.requests[0].body;
    expect(tools[1].name).toMatch(/^[\w-]{64}$/);
    expect(tools[0].name).not.toBe(tools[1].name);
    expect([input[1].name, tool_choice]).toEqual([tools[1].name, { type: "function", name: tools[1].name }]);
    expect(dialect.callsOf(reply)).toMatchObject([{ name }]);
  });

  it("shortens a long call id alike in the call and its output, and gives a nameless call a name", async () => {
    const { input } = await (await start()).upstreamBody(dialect, {
      messages: withCall(dialect, { id: "x.|".repeat(30), name: "" }),
    });
    expect(input[1]).toMatchObject({ call_id: expect.stringMatching(/^.{64}$/), name: expect.stringMatching(/^\w+$/) });
    expect(input.slice(2)).toEqual([{ type: "function_call_output", call_id: input[1].call_id, output: "Done." }]);
  });

  it("sends images and files in a tool's result as such", async () => {
    const base64 = (type, media_type, data) => ({ type, source: { type: "base64", media_type, data } });
    const attachments =
      dialect === CHAT
        ? [
            { type: "image_url", image_url: { url: IMAGE.image_url } },
            { type: "file", file: { file_data: PDF.file_data } },
          ]
        : [base64("image", "image/png", "AAAA"), base64("document", "application/pdf", "BBBB")];
    const { input } = await (await start()).upstreamBody(dialect, {
      messages: withCall(dialect, { result: [text("See."), ...attachments] }),
    });
    expect(input[2].output).toEqual([inputText("See."), IMAGE, PDF]);
  });

  it("sends the assistant's text as output, and no key that the upstream does not know", async () => {
    const messages = [
      { ...HI[0], name: "ann", own: 1 },
      { role: "assistant", name: "bot", content: [text("Yes?")] },
      ...HI,
    ];
    const { input } = await (await start()).upstreamBody(dialect, { messages });
    expect(input.slice(0, 2)).toEqual([
      { type: "message", role: "user", content: [inputText("Hi.")] },
      { type: "message", role: "assistant", content: [{ type: "output_text", text: "Yes?" }] },
    ]);
  });

  it("reads JSON as people save it: with a byte order mark, indented, and with escapes in keys", async () => {
    const { fetch, mock } = await start();
    const messages = [{ role: "user", content: 'Grüße "🙂"\n\\' }, ...withCall(dialect).slice(1)];
    const json = JSON.stringify({ ...dialect.base, messages }, null, "\t").replace(
      '"input": {}',
      '"input": {\r\n\t"é": "\\"a\\n"}',
    );
    const response = await fetch(dialect.path, {
      method: "POST",
      body: `\ufeff ${json.replace('"role"', '"r\\u006fle"')}`,
    });
    expect(response.status).toBe(200);
    const { input } = mock.requests[0].body;
    expect(input[0].content[0].text).toBe(messages[0].content);
    expect(JSON.parse(input[1].arguments)).toEqual(dialect === CHAT ? {} : { é: '"a\n' });
  });

  it("drops a tool choice that has no tools to go with it", async () => {
    const body = await (await start()).upstreamBody(dialect, {
      tools: [],
      tool_choice: dialect === CHAT ? "auto" : { type: "auto" },
    });
    expect(Object.keys(body).filter((key) => key.includes("tool"))).toEqual([]);
  });

  it("carries a large attachment whole", async () => {
    const data = "A".repeat(9 * 1024 * 1024);
    const url = `data:image/png;base64,${data}`;
    const image =
      dialect === CHAT
        ? { type: "image_url", image_url: url }
        : { type: "image", source: { type: "base64", media_type: "image/png", data } };
    const { input } = await (await start()).upstreamBody(dialect, { messages: withCall(dialect, { result: [image] }) });
    expect(input[2].output[0].image_url === url).toBe(true);
  });
});

describe("a Chat request", () => {
  it("maps its settings", async () => {
    const body = await (await start()).upstreamBody(CHAT, {
      n: 1,
      logit_bias: {},
      logprobs: false,
      audio: null,
      modalities: ["text"],
      max_tokens: 50,
      max_completion_tokens: 99,
      reasoning_effort: "low",
      verbosity: "high",
      prompt_cache_key: "mine",
      user: "u".repeat(100),
      parallel_tool_calls: false,
      response_format: { type: "json_schema", json_schema: { name: "page", schema: SCHEMA, strict: true } },
      tools: [
        { type: "function", name: "flat" },
        {
          type: "custom",
          custom: { name: "patch", format: { type: "grammar", grammar: { syntax: "lark", definition: "d" } } },
        },
      ],
      tool_choice: {
        type: "allowed_tools",
        allowed_tools: { mode: "required", tools: [{ type: "function", function: { name: "flat" } }] },
      },
      web_search_options: {
        search_context_size: "low",
        user_location: { type: "approximate", approximate: { city: "Oslo" } },
      },
    });
    expect(body).toMatchObject({
      max_output_tokens: 99,
      reasoning: { effort: "low" },
      prompt_cache_key: "mine",
      user: expect.stringMatching(/^.{64}$/),
      parallel_tool_calls: false,
      text: { verbosity: "high", format: { type: "json_schema", name: "page", schema: SCHEMA, strict: true } },
      tools: [
        { type: "function", name: "flat", parameters: { type: "object", properties: {} } },
        { type: "custom", name: "patch", format: { type: "grammar", syntax: "lark", definition: "d" } },
        { type: "web_search", search_context_size: "low", user_location: { type: "approximate", city: "Oslo" } },
      ],
      tool_choice: { type: "allowed_tools", mode: "required", tools: [{ type: "function", name: "flat" }] },
    });
  });

  it("has its system prompt in the input, once, where JSON mode looks for the word", async () => {
    const messages = [{ role: "system", content: "Answer in JSON." }, ...HI];
    const body = await (await start()).upstreamBody(CHAT, { messages, response_format: { type: "json_object" } });
    expect(transcript(body.input)).toEqual(["developer: Answer in JSON.", "user: Hi."]);
    expect([body.instructions, body.text]).toEqual([undefined, { format: { type: "json_object" } }]);
  });

  it.each(["", null, []])("sends the calls alone for an assistant whose content is %j", async (content) => {
    const messages = withCall(CHAT).with(1, { ...withCall(CHAT)[1], content });
    const { input } = await (await start()).upstreamBody(CHAT, { messages });
    expect(input.map(({ type }) => type)).toEqual(["message", "function_call", "function_call_output"]);
  });

  it.each([false, true])("runs a custom tool, and the older functions (stream: %s)", async (stream) => {
    const gateway = await start({
      mock: { respond: () => ({ toolCalls: [{ name: "old", arguments: { page: 1 } }] }) },
    });
    const functions = [{ name: "old", parameters: SCHEMA }];
    const [choice] = (await CHAT.ask(gateway, { functions, function_call: { name: "old" } }, stream)).choices;
    expect(choice).toMatchObject({
      finish_reason: "function_call",
      message: { function_call: { name: "old", arguments: '{"page":1}' } },
    });
    const custom = { id: "c", type: "custom", custom: { name: "patch", input: "+a" } };
    const messages = [
      ...HI,
      choice.message,
      { role: "function", name: "old", content: "One." },
      { role: "assistant", tool_calls: [custom] },
      { role: "tool", tool_call_id: "c", content: "Two." },
    ];
    gateway.a.set({ respond: () => ({ toolCalls: [{ name: "patch", input: "+b" }] }) });
    expect(await (await gateway.post(CHAT, { messages, stream })).text()).toContain(
      '"type":"custom","custom":{"name":"patch","input":"+b"}',
    );
    expect(transcript(gateway.mock.requests[1].context).slice(1)).toEqual([
      'function_call: old {"page":1}',
      "function_call_output: One.",
      "custom_tool_call: patch +a",
      "custom_tool_call_output: Two.",
    ]);
  });
});

describe("a Messages request", () => {
  it("has the same bytes upstream whatever its billing block says, and nothing that is meant for Anthropic", async () => {
    const { upstreamBody, mock } = await start();
    for (const hash of ["1a", "2b"]) {
      await upstreamBody(MESSAGES, {
        system: [text(`x-anthropic-billing-header: cc_version=2.1; cch=${hash};`), text("Be kind.")],
        metadata: { user_id: JSON.stringify({ device_id: "PRIVATE", session_id: "s-1" }) },
        safeguards: { cwd: "PRIVATE" },
        context_management: { edits: [] },
      });
    }
    const [first, second] = mock.requests;
    expect(String(second.raw)).toBe(String(first.raw));
    expect(transcript(first.context)).toEqual(["developer: Be kind.", "user: Hi."]);
    expect(String(first.raw)).not.toContain("PRIVATE");
    expect([first.body.prompt_cache_key, first.headers["session-id"]]).toEqual(["s-1", "s-1"]);
  });

  it("drops thinking that Claude signed, or that nobody did", async () => {
    const content = [
      { type: "thinking", thinking: "Hm.", signature: "EqQBCkYIBx" },
      { type: "thinking", thinking: "Hm." },
      { type: "redacted_thinking", data: "abc" },
      text("Yes?"),
    ];
    const { input } = await (await start()).upstreamBody(MESSAGES, {
      messages: [...HI, { role: "assistant", content }, ...HI],
    });
    expect(transcript(input)).toEqual(["user: Hi.", "assistant: Yes?", "user: Hi."]);
  });

  it("puts a result right after its call, and says in text that it failed or loaded a tool", async () => {
    const result = {
      type: "tool_result",
      tool_use_id: "call_1",
      is_error: true,
      content: [{ type: "tool_reference", tool_name: "Grep" }],
    };
    const messages = withCall(MESSAGES).with(2, { role: "user", content: [text("Note."), result] });
    const { input } = await (await start()).upstreamBody(MESSAGES, { messages });
    expect(input.slice(2)).toMatchObject([
      { output: [inputText("The tool failed with this error:"), inputText("The tool Grep is now available.")] },
      { role: "user", content: [inputText("Note.")] },
    ]);
  });

  it("gives web search as the hosted tool, without its limit of uses", async () => {
    const body = await (await start({ accounts: [{ id: "a", kind: "codex" }] })).upstreamBody(MESSAGES, {
      tools: [
        {
          type: "web_search_20250305",
          name: "web_search",
          max_uses: 8,
          allowed_domains: ["a.example"],
          blocked_domains: [],
        },
      ],
      tool_choice: { type: "tool", name: "web_search" },
    });
    expect(body.tools).toEqual([{ type: "web_search", filters: { allowed_domains: ["a.example"] } }]);
    expect([body.tool_choice, body.max_tool_calls]).toEqual([{ type: "web_search" }, undefined]);
  });

  it("maps a required call that may not be parallel, and is strict only where the upstream can be", async () => {
    const closed = { ...SCHEMA, required: ["page"], additionalProperties: false };
    const body = await (await start()).upstreamBody(MESSAGES, {
      tools: [SCHEMA, closed].map((schema) => ({
        ...MESSAGES.tool("lookup", schema),
        strict: true,
        defer_loading: true,
      })),
      tool_choice: { type: "any", disable_parallel_tool_use: true },
      output_config: { format: { type: "json_schema", schema: closed } },
    });
    expect(body).toMatchObject({
      tool_choice: "required",
      parallel_tool_calls: false,
      tools: [{ strict: false }, { strict: true }],
    });
    expect(body.tools[0]).not.toHaveProperty("defer_loading");
    expect(body.text.format).toEqual({ type: "json_schema", name: "output", schema: closed, strict: true });
  });

  it.each([
    [{}, undefined],
    [{ thinking: { type: "disabled" } }, undefined],
    [{ thinking: { type: "enabled", budget_tokens: 1024 } }, { effort: "low", summary: "auto" }],
    [{ thinking: { type: "enabled", budget_tokens: 31_999 } }, { effort: "high", summary: "auto" }],
    [{ thinking: { type: "adaptive", display: "omitted" }, output_config: { effort: "max" } }, { effort: "max" }],
    [
      {
        output_config: { effort: "max" },
        messages: [...HI, { role: "system", content: "", output_config: { effort: "low" } }],
      },
      { effort: "low" },
    ],
  ])("maps %j to the reasoning %j", async (body, reasoning) => {
    expect((await (await start()).upstreamBody(MESSAGES, body)).reasoning).toEqual(reasoning);
  });
});

describe("a request that cannot be honoured", () => {
  const user = (part) => ({ messages: [{ role: "user", content: [part] }] });
  const cases = [
    [CHAT, { n: 2 }, "n"],
    [CHAT, { audio: { voice: "alloy" } }, "audio"],
    [CHAT, { modalities: ["text", "audio"] }, "modalities"],
    [CHAT, user({ type: "input_audio", input_audio: {} }), "messages[0].content[0].input_audio"],
    [CHAT, { logit_bias: { 1: 5 } }, "logit_bias"],
    [CHAT, { logprobs: true }, "logprobs"],
    [CHAT, { tool_choice: "any" }, "tool_choice"],
    [CHAT, { tool_choice: "required", tools: [] }, "tool_choice"],
    [MESSAGES, { tool_choice: { type: "tool", name: "lookup" } }, "tool_choice"],
    [CHAT, { tool_choice: { type: "function", function: {} } }, "tool_choice.function.name"],
    [CHAT, { messages: [] }, "messages"],
    [CHAT, { model: undefined }, "model"],
    [CHAT, { stop: Array(65).fill("x") }, "stop"],
    [MESSAGES, { max_tokens: undefined }, "max_tokens"],
    [MESSAGES, { messages: [...HI, { role: "assistant", content: "{" }] }, "messages[1]"],
    [MESSAGES, { messages: [{ role: "robot", content: "" }] }, "messages[0].role"],
    [MESSAGES, { tools: [{ type: "bash_20250124", name: "bash" }] }, "tools[0].type"],
    [MESSAGES, { thread: { type: "create" } }, "thread"],
    [CHAT, { previous_response_id: "resp_1" }, "previous_response_id"],
    [MESSAGES, { mcp_servers: [{}] }, "mcp_servers"],
    [MESSAGES, user({ type: "image", source: { type: "file", file_id: "f" } }), "messages[0].content[0].source"],
  ];

  it("gets a 400 that names the field, and reaches no upstream", async () => {
    const { post, mock } = await start();
    for (const [dialect, body, field] of cases) {
      const response = await post(dialect, body);
      const { error } = await response.json();
      expect([field, response.status, error.type]).toEqual([field, 400, "invalid_request_error"]);
      expect(error.message).toContain(`"${field}"`);
      if (dialect === CHAT) expect(error.param).toBe(field);
    }
    expect(mock.requests).toEqual([]);
  });
});
