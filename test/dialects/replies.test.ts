import { TurnEvent } from "@turnpike/core";
import { faults, waitFor } from "@turnpike/testkit";
import { from } from "rxjs";
import { describe, expect, it } from "vitest";
import { CHAT, DIALECTS, eventsIn, MESSAGES, output, SCHEMA, start } from "./support.js";

const added = (index, { id, type }) => ({
  type: "response.output_item.added",
  output_index: index,
  item: { id, type },
});
const done = (index, item) => ({ type: "response.output_item.done", output_index: index, item });
const delta = (index, text, of = "output_text") => ({ type: `response.${of}.delta`, output_index: index, delta: text });
const completed = (response = {}) => ({
  type: "response.completed",
  response: { id: "resp_1", output: [], ...response },
});

/** A gateway whose every turn is exactly these events. */
const playing = (...events) => start({ pipeline: () => () => from(events.map((event) => TurnEvent.of(event))) });
const answering = (answer, options) => start({ mock: { respond: () => answer }, ...options });

describe.each(DIALECTS.flatMap((dialect) => [true, false].map((stream) => ({ dialect, stream }))))(
  "a $dialect.name reply (stream: $stream)",
  ({ dialect, stream }) => {
    const ask = (gateway, body = {}) => dialect.ask(gateway, body, stream);
    const reason = (chat, messages) => (dialect === CHAT ? chat : messages);

    it("has the text of a login, whose terminal event lists no output", async () => {
      const reply = await ask(await answering({ text: 'A "b"\n🙂 c' }, { accounts: [{ id: "a", kind: "codex" }] }));
      expect([dialect.textOf(reply), dialect.reasonOf(reply)]).toEqual(['A "b"\n🙂 c', reason("stop", "end_turn")]);
    });

    it.each([
      ["the response", { status: "incomplete", output: [output.message("Half"), output.call('{"page":')] }],
      ["its message", { status: "completed", output: [output.message("Half", { status: "incomplete" })] }],
      ["its call", { output: [output.message("Half"), output.call('{"page":', { status: "incomplete" })] }],
      [
        "a response that ends in a custom call",
        {
          status: "incomplete",
          output: [output.message("Half"), output.call(undefined, { type: "custom_tool_call", input: "rm -r /tm" })],
        },
      ],
    ])("is cut, though the event says completed, by the status of %s", async (_name, response) => {
      const reply = await ask(await playing(completed(response)));
      expect([dialect.textOf(reply), dialect.callsOf(reply)]).toEqual(["Half", []]);
      expect(dialect.reasonOf(reply)).toBe(reason("length", "max_tokens"));
    });

    it.each(["failed", "cancelled"])(
      "is an error, though the event says completed, for the status %s",
      async (status) => {
        const gateway = await playing(completed({ status, output: [output.message("Half")] }));
        await expect(ask(gateway)).rejects.toMatchObject({ status: 502 });
      },
    );

    it("has each of two calls after reasoning, with its own arguments", async () => {
      const toolCalls = [1, 2].map((page) => ({ name: "lookup", arguments: { page } }));
      const reply = await ask(await answering({ reasoning: "Hm.", toolCalls }));
      expect(dialect.callsOf(reply).map(({ input }) => input)).toEqual([{ page: 1 }, { page: 2 }]);
      expect(dialect.reasonOf(reply)).toBe(reason("tool_calls", "tool_use"));
    });

    it("has each call once, whether it came without deltas, twice over, or only in the terminal event", async () => {
      const [first, second] = [output.call('{"page":1}'), output.call("")];
      const reply = await ask(await playing(done(0, first), done(0, first), completed({ output: [first, second] })));
      expect(dialect.callsOf(reply).map(({ input }) => input)).toEqual([{ page: 1 }, {}]);
    });

    it("keeps apart two items whose deltas interleave", async () => {
      const [one, two] = [output.message("ab"), output.message("xy")];
      const events = [added(0, one), added(1, two), delta(0, "a"), delta(1, "x"), delta(0, "b"), delta(1, "y")];
      const reply = await ask(await playing(...events, done(1, two), done(0, one), completed()));
      expect(dialect.textOf(reply)).toBe("ab\n\nxy");
    });

    it("has the commentary and then the answer, but the answer alone where JSON was asked for", async () => {
      const items = [
        output.message("Looking.", { phase: "commentary" }),
        output.message("{}", { phase: "final_answer" }),
      ];
      const gateway = await answering({ items });
      expect(dialect.textOf(await ask(gateway))).toBe("Looking.\n\n{}");
      const json =
        dialect === CHAT
          ? { response_format: { type: "json_object" } }
          : { output_config: { format: { type: "json_schema", schema: SCHEMA } } };
      expect(dialect.textOf(await ask(gateway, json))).toBe("{}");
    });

    it("counts cached input in the dialect's way", async () => {
      const usage = {
        input_tokens: 1000,
        input_tokens_details: { cached_tokens: 800, cache_write_tokens: 150 },
        output_tokens: 30,
        output_tokens_details: { reasoning_tokens: 20 },
      };
      const reply = await ask(await playing(done(0, output.message("Hi.")), completed({ usage })));
      expect(reply.usage).toMatchObject(
        dialect === CHAT
          ? {
              prompt_tokens: 1000,
              completion_tokens: 30,
              total_tokens: 1030,
              prompt_tokens_details: usage.input_tokens_details,
              completion_tokens_details: { reasoning_tokens: 20 },
            }
          : { input_tokens: 50, cache_read_input_tokens: 800, cache_creation_input_tokens: 150, output_tokens: 30 },
      );
    });

    it.each([
      ["max_output_tokens", "length", "max_tokens"],
      ["content_filter", "content_filter", "refusal"],
    ])(
      "says that %s cut it short, with its usage and without the half of a call",
      async (incomplete, chat, messages) => {
        const items = [output.call('{"page":1}'), output.call('{"page":')];
        const reply = await ask(await answering({ items, incomplete, usage: { input: 7, output: 9 } }));
        expect(dialect.reasonOf(reply)).toBe(reason(chat, messages));
        expect(dialect.callsOf(reply)).toMatchObject([{ input: { page: 1 } }]);
        expect(reply.usage.completion_tokens ?? reply.usage.output_tokens).toBe(9);
      },
    );

    it("has a refusal", async () => {
      const reply = await ask(
        await answering({ items: [output.message("", { content: [{ type: "refusal", refusal: "No." }] })] }),
      );
      expect(reply).toMatchObject(
        dialect === CHAT
          ? { choices: [{ finish_reason: "stop", message: { content: null, refusal: "No." } }] }
          : { stop_reason: "refusal", content: [{ text: "No." }] },
      );
    });

    it("ends at a stop sequence that spans deltas, with true usage and without the calls after it", async () => {
      const gateway = await answering({
        pieces: ["An E", "N", "TRY E", "N", "D more"],
        toolCalls: [{ name: "lookup" }],
        usage: { input: 7, output: 9 },
      });
      const reply = await ask(gateway, dialect.stop(["", "never", "END"]));
      expect([dialect.textOf(reply), dialect.callsOf(reply)]).toEqual(["An ENTRY ", []]);
      expect(reply).toMatchObject(
        dialect === CHAT
          ? { choices: [{ finish_reason: "stop" }], usage: { completion_tokens: 9 } }
          : { stop_reason: "stop_sequence", stop_sequence: "END", usage: { output_tokens: 9 } },
      );
    });

    it("keeps the start of a stop sequence that never finishes", async () => {
      expect(dialect.textOf(await ask(await answering({ text: "The EN" }), dialect.stop(["END"])))).toBe("The EN");
    });

    it("cancels a model that runs on after a stop sequence", async () => {
      const gateway = await answering({ pieces: ["Yes. END", ...Array(200).fill("on ")] });
      gateway.a.once(faults.stall("output"));
      expect(dialect.textOf(await ask(gateway, dialect.stop([" END"])))).toBe("Yes.");
      await waitFor(() => gateway.mock.requests[0].cancelled);
    });

    it("has a search's citations", async () => {
      const url = "https://a.example/";
      const search = {
        id: "ws_1",
        type: "web_search_call",
        status: "completed",
        action: { type: "search", query: "q", sources: [{ type: "url", url }] },
      };
      const annotations = [{ type: "url_citation", url, title: "A", start_index: 4, end_index: 8 }];
      const cited = output.message("", { content: [{ type: "output_text", text: "See this.", annotations }] });
      const reply = await ask(await answering({ items: [output.message("Wait."), search, cited] }));
      if (dialect === CHAT) {
        const { content, annotations: given } = reply.choices[0].message;
        expect(given).toMatchObject([{ type: "url_citation", url_citation: { url, title: "A" } }]);
        expect(content.slice(given[0].url_citation.start_index, given[0].url_citation.end_index)).toBe("this");
      } else {
        expect(reply.content.slice(1)).toMatchObject([
          { type: "server_tool_use", id: "srvtoolu_ws_1", input: { query: "q" } },
          { type: "web_search_tool_result", tool_use_id: "srvtoolu_ws_1", content: [{ url }] },
          { text: "See this.", citations: [{ url, title: "A", cited_text: "this" }] },
        ]);
      }
    });

    it("names a model, and a header names the one that answered", async () => {
      const { post } = await start({ models: [{ match: "claude-*", use: "mock-model" }] });
      const response = await post(dialect, { model: "claude-opus-5-6", stream });
      expect(response.headers.get("openai-model")).toBe("mock-model");
      expect(await response.text()).toContain(`"model":"${dialect === CHAT ? "mock-model" : "claude-opus-5-6"}"`);
    });
  },
);

describe.each(DIALECTS)("$name reasoning", (dialect) => {
  const thinkingIn = (events) =>
    events.map((event) => event.choices?.[0]?.delta.reasoning_content ?? event.delta?.thinking ?? "").join("");
  const part = { type: "response.reasoning_summary_part.added", output_index: 0 };
  const summarised = output.reasoning(["One.", "Two."]);
  const raw = output.reasoning([], { content: [{ type: "reasoning_text", text: "Raw." }], encrypted_content: null });

  it.each([
    ["One.\n\nTwo.", summarised, ["One.", "Two."].flatMap((text) => [part, delta(0, text, "reasoning_summary_text")])],
    ["Raw.", raw, [delta(0, "Raw.", "reasoning_text")]],
  ])("reaches the client as %j, streamed or not", async (text, item, events) => {
    const gateway = await playing(added(0, item), ...events, done(0, item), completed());
    expect(thinkingIn(eventsIn(await (await gateway.post(dialect, { stream: true })).text()))).toBe(text);
    const reply = await dialect.ask(gateway, {});
    expect(reply.content?.[0].thinking ?? reply.choices[0].message.reasoning_content).toBe(text);
  });
});

describe("the streams", () => {
  const answer = { reasoning: "Hm.", text: "A b", toolCalls: [{ name: "one" }, { name: "two" }] };

  it("of Chat start with the role, number calls from 0, and end with usage only on request", async () => {
    const { post } = await answering(answer);
    const plain = eventsIn(await (await post(CHAT, { stream: true })).text());
    expect(plain.slice(0, -1).map(({ choices: [choice] }) => choice.finish_reason ?? choice.delta)).toMatchObject([
      { role: "assistant" },
      { reasoning_content: "Hm." },
      { content: "A " },
      { content: "b" },
      { tool_calls: [{ index: 0 }] },
      { tool_calls: [{ index: 1 }] },
      "tool_calls",
    ]);
    const counted = eventsIn(
      await (await post(CHAT, { stream: true, stream_options: { include_usage: true } })).text(),
    );
    expect(counted.slice(-3)).toMatchObject([{ usage: null }, { choices: [], usage: { prompt_tokens: 10 } }, "[DONE]"]);
  });

  it("of Messages open and close one block at a time, and name each event", async () => {
    const stream = await (await (await answering(answer)).post(MESSAGES, { stream: true })).text();
    const events = eventsIn(stream);
    expect(stream.match(/(?<=^event: ).*/gm)).toEqual(events.map(({ type }) => type));
    const brief = events.map(({ type, index }) => `${type.replace("content_block_", "")}${index ?? ""}`).join(" ");
    expect(brief).toBe(
      "message_start start0 delta0 delta0 stop0 start1 delta1 delta1 stop1 start2 delta2 stop2 start3 delta3 stop3 message_delta message_stop",
    );
  });
});

describe("a Messages reply", () => {
  it("has a thinking block for the signature's sake, unless thinking is disabled", async () => {
    const gateway = await answering({ items: [output.reasoning(), output.message("Hi.")] });
    expect((await MESSAGES.ask(gateway, {})).content).toMatchObject([
      { thinking: "", signature: expect.stringContaining("secret") },
      { text: "Hi." },
    ]);
    expect((await MESSAGES.ask(gateway, { thinking: { type: "disabled" } })).content).toEqual([
      { type: "text", text: "Hi." },
    ]);
  });

  it("keeps a large number's digits, and wraps arguments that are no object", async () => {
    const { post } = await answering({ items: [output.call('{"id":12345678901234567890}'), output.call('{"page":')] });
    const text = await (await post(MESSAGES)).text();
    expect(text).toContain('"input":{"id":12345678901234567890}');
    expect(JSON.parse(text).content[1].input).toEqual({ INVALID_JSON: '{"page":' });
  });
});

describe("the other Messages calls", () => {
  const count = {
    model: "mock-model",
    messages: [{ role: "user", content: "word ".repeat(400) }],
    tools: [MESSAGES.tool()],
  };

  it("count tokens upstream", async () => {
    const { anthropic, mock } = await start();
    expect((await anthropic.messages.countTokens(count)).input_tokens).toBeGreaterThan(0);
    expect(mock.calls.map(({ kind, body }) => [kind, Object.keys(body).sort()])).toEqual([
      ["input_tokens", ["input", "model", "tools"]],
    ]);
  });

  it("estimate tokens on a pool of logins", async () => {
    const { anthropic } = await start({ accounts: [{ id: "a", kind: "codex" }] });
    expect((await anthropic.messages.countTokens(count)).input_tokens).toBeCloseTo(550, -2);
  });

  it("list models in each SDK's form", async () => {
    const { anthropic, openai } = await start();
    const model = {
      type: "model",
      id: "mock-model",
      display_name: "mock-model",
      created_at: expect.stringMatching(/Z$/),
    };
    expect(await anthropic.models.list({ limit: 1000 })).toMatchObject({ data: [model], has_more: false });
    expect(await anthropic.models.retrieve("mock-model")).toEqual(model);
    expect((await openai.models.list()).data).toMatchObject([{ object: "model", id: "mock-model" }]);
  });
});

it("gives the Anthropic SDK the id that the turn has in logs", async () => {
  const gateway = await start();
  const reply = await MESSAGES.ask(gateway, {}, false);
  expect(reply._request_id).toBe((await gateway.summary()).id);
});
