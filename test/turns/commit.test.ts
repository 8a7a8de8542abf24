import { createGate, errors, faults, PAIRS } from "@turnpike/testkit";
import OpenAI from "openai";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { accountsOf, countOf, PAIR_TITLE } from "../support/pairs.js";

const added = (item) => ({ type: "response.output_item.added", output_index: 0, item });
const done = (item) => ({ ...added(item), type: "response.output_item.done" });
const REASONING = { type: "reasoning", id: "rs_1", summary: [] };
const thenOverloaded = (events) => [
  faults.events(events, "preamble"),
  faults.error(errors.overloaded(), { after: "preamble", as: "failed" }),
];

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  it.each([
    ["an empty reasoning item", [added({ ...REASONING, encrypted_content: "gAAA" })]],
    ["empty items", [added(REASONING), done(REASONING), added({ type: "message", role: "assistant", content: [] })]],
    ["heartbeats of any name", ["keepalive", "ping", "response.heartbeat"].map((type) => ({ type }))],
    ["many heartbeats after an empty item", [added(REASONING), ...Array(20).fill({ type: "keepalive" })]],
  ])("fails over unseen after %s", async (_what, events) => {
    const { a, connect } = await startGateway({ pair, accounts: ["a", "b"] });
    a.once(thenOverloaded(events));
    const result = await (await connect()).turn({ input: "hi" });
    expect([result.text, countOf(result, "response.created")]).toEqual(["Hello from b.", 1]);
    expect(countOf(result, "response.output_item.added")).toBe(1);
  });

  it.each([
    ["a tool call's opening", [added({ type: "function_call", name: "ls", arguments: "" })]],
    ["a reasoning item with a summary", [added({ ...REASONING, summary: [{ type: "summary_text", text: "Hm" }] })]],
    ["finished encrypted reasoning", [added(REASONING), done({ ...REASONING, encrypted_content: "gAAA" })]],
    ["an event of an unknown type", [{ type: "response.novel" }]],
  ])("is committed by %s", async (_what, events) => {
    const { a, mock, connect } = await startGateway({ pair, accounts: ["a", "b"] });
    a.once(thenOverloaded(events));
    expect((await (await connect()).turn({ input: "hi" })).error.code).toBe("server_error");
    expect(accountsOf(mock.requests)).toEqual(["a"]);
  });

  it("is committed by an empty item once that has gone out", async () => {
    const { a, mock, connect } = await startGateway({ pair, accounts: ["a", "b"], timeouts: { keepalive: "20ms" } });
    const gate = createGate();
    a.once([faults.hold(gate, "firstOutput"), faults.reset("firstOutput")]);
    const turn = (await connect()).start({ input: "hi" });
    await turn.next("response.output_item.added");
    gate.release();
    expect([(await turn.result).error.code, accountsOf(mock.requests)]).toEqual(["server_error", ["a"]]);
  });

  it("numbers its own keepalives and its own ending", async () => {
    const { a, connect } = await startGateway({ pair, timeouts: { keepalive: "20ms" } });
    const gate = createGate();
    a.once([faults.hold(gate, "firstDelta"), faults.reset("firstDelta")]);
    const turn = (await connect()).start({ input: "hi" });
    const last = (await turn.next("response.output_text.delta")).sequence_number;
    expect((await turn.next("keepalive")).sequence_number).toBe(last);
    gate.release();
    expect((await turn.result).terminal.sequence_number).toBe(last + 1);
  });
});

describe.each(["websocket", "sse"])("the SDK, not streaming, over a %s upstream", (upstream) => {
  const breakAfter = async (item) => {
    const { a, url, key } = await startGateway({ pair: { client: "sse", upstream } });
    a.once([faults.answer({ items: [item] }), faults.close("output")]);
    const reply = new OpenAI({ baseURL: url, apiKey: key }).responses.create({ model: "mock-model", input: "hi" });
    return [
      await reply.then(
        ({ status }) => status,
        ({ status }) => status,
      ),
      a.requests.length,
    ];
  };

  it("does not send again a request whose hosted tool has run", async () => {
    expect(await breakAfter({ type: "mcp_call", name: "pay", arguments: "{}", output: "paid" })).toEqual([502, 1]);
  });

  it("does send again one that ran nothing", async () => {
    expect(await breakAfter({ type: "function_call", name: "ls", call_id: "c1", arguments: "{}" })).toEqual([
      "completed",
      2,
    ]);
  });
});
