import { TurnEvent, TurnFailure } from "@turnpike/core";
import {
  collect,
  createGate,
  fakeUpstream,
  responseOf,
  textResponse,
  toolCallResponse,
  turnFor,
  watch,
  withVirtualTime,
} from "@turnpike/testkit";
import { describe, expect, it, vi } from "vitest";
import { guardToolCalls } from "../index.js";

const noSecret = (call) => !JSON.stringify(call).includes("SECRET");
const run = (events, check = noSecret, options = {}) =>
  collect(guardToolCalls(check, options)(fakeUpstream(events).handler)(turnFor()));
const call = (args, id = "fc_1") => ({ id, type: "function_call", name: "run", arguments: args });
const at = (output_index, type, fields) => ({ type: `response.${type}`, output_index, ...fields });
const added = (item, index = 0) => at(index, "output_item.added", { item });
const done = (item, index = 0) => at(index, "output_item.done", { item });
const delta = (text, index = 0) => at(index, "function_call_arguments.delta", { delta: text });
const ending = (output = [], type = "response.completed") => ({ type, response: { id: "resp_1", output } });
const wire = (events) => events.map(({ bytes }) => bytes).join("\n");
const json = (events) => events.map((event) => event.toJSON());
const broken = new TurnFailure({ blame: "socket", phase: "output", reason: "broken", message: "Reset." });

function expectRefused(events) {
  expect(wire(events)).not.toContain("SECRET");
  expect(events.filter(({ kind }) => kind === "terminal")).toEqual([events.at(-1)]);
  expect(events.at(-1).failure).toMatchObject({ blame: "client", code: "invalid_prompt" });
}

describe("guardToolCalls", () => {
  it("passes allowed calls unchanged, and asks once for each", async () => {
    const toolCalls = [
      { name: "ls", arguments: { path: ".", all: true } },
      { name: "patch", input: "a: b" },
    ];
    const events = responseOf({ reasoning: "Hm.", text: "I will look.", toolCalls });
    const check = vi.fn(async () => true);
    expect(wire(await run(events, check))).toBe(wire(events));
    expect(check.mock.calls.map(([{ name }]) => name)).toEqual(["ls", "patch"]);
  });

  it("streams text at once, holds a call until its check is over, and pauses the flow meanwhile", async () => {
    const [gate, upstream, turn] = [createGate(), fakeUpstream(), turnFor()];
    const sent = watch(guardToolCalls(() => gate.pass().then(() => true))(upstream.handler)(turn));
    const events = toolCallResponse("ls", {}, { text: "Looking." });
    const before = events.findIndex((event) => event.get("item")?.type === "function_call");

    upstream.emit(...events);
    expect([sent.events.length, turn.flow.paused]).toEqual([before, true]);
    gate.release();
    await sent.ended;
    expect([wire(sent.events), turn.flow.paused]).toEqual([wire(events), false]);
  });

  it("keeps the order of calls whose events interleave", async () => {
    const [one, two] = [call("1"), call("2", "fc_2")];
    const events = [
      added(call("")),
      added(call("", "fc_2"), 1),
      delta("2", 1),
      done(two, 1),
      { type: "response.output_text.delta", delta: "x" },
      delta("1"),
      done(one),
      ending([one, two]),
    ];
    expect(json(await run(events))).toEqual(events);
  });

  it.each([
    { type: "function_call", name: "run", arguments: "SECRET" },
    { type: "custom_tool_call", name: "run", input: "SECRET" },
    { type: "shell_call", action: { commands: ["SECRET"] } },
    { type: "local_shell_call", action: { command: ["SECRET"] } },
    { type: "apply_patch_call", operation: { diff: "SECRET" } },
    { type: "computer_call", action: { type: "type", text: "SECRET" } },
    { type: "mcp_approval_request", arguments: "SECRET" },
    { type: "tool_search_call", arguments: { query: "SECRET" } },
    { type: "not_invented_yet", what: "SECRET" },
    { name: "untyped", arguments: "SECRET" },
  ])("refuses a $type", async (item) => expectRefused(await run(responseOf({ items: [item] }))));

  it("does not ask about what the upstream has run itself", async () => {
    const events = responseOf({ items: [{ type: "web_search_call" }, { type: "mcp_call", name: "find" }] });
    expect(wire(await run(events, () => false))).toBe(wire(events));
  });

  const bad = call("SECRET");
  const failed = ending([bad], "response.failed");
  it.each([
    ["only in the terminal event", [ending([bad])]],
    ["only in the preamble", [ending([bad], "response.created"), ending()]],
    ["changed in the terminal event", [done(call("fine")), ending([bad])]],
    ["in an incomplete response", [added(call("")), delta("SECRET"), ending([bad], "response.incomplete")]],
    ["in a failed response", [failed]],
    ["in the upstream's event that a failure carries", [broken.with({ original: TurnEvent.of(failed).bytes })]],
    ["in an unknown event", [at(0, "item.replaced", { item: bad }), ending()]],
    ["in a reply", [TurnEvent.ofReply(Buffer.from(JSON.stringify({ output: [bad] })))]],
    ["just before a break", [done(bad), broken]],
  ])("refuses a call %s", async (_, events) => expectRefused(await run(events)));

  it.each([
    ["its first event", [added({ ...call(""), name: "SECRET" }), done(call("fine"))]],
    ["its deltas", [added(call("")), delta("SEC"), delta("RET"), done(call("fine"))]],
    [
      "its last piece",
      [added(call("")), at(0, "function_call_arguments.done", { arguments: "SECRET" }), done(call("fine"))],
    ],
    ["a delta after its end", [added(call("fine")), done(call("fine")), delta("SECRET")]],
  ])("shows only the allowed call when %s says otherwise", async (_, events) => {
    expect(json(await run([...events, ending()]))).toEqual([added(call("fine")), done(call("fine")), ending()]);
  });

  it("fails on an event whose type a client would read otherwise", async () => {
    const twoTypes = JSON.stringify(delta("SECRET")).replace("{", '{"type":"response.output_text.delta",');
    await expect(run([TurnEvent.fromBytes(Buffer.from(twoTypes)), ending()])).rejects.toThrow("well-formed");
  });

  it("lets a call out that only the terminal event finishes", async () => {
    const events = [added(call("")), delta("fi"), ending([call("fi")], "response.incomplete")];
    expect(json(await run(events))).toEqual(events);
  });

  it("drops a call that never became whole, and passes the failure on", async () => {
    const upstream = fakeUpstream([added(call("")), delta("SECRET"), { type: "keepalive" }, broken]);
    const sent = watch(guardToolCalls(noSecret)(upstream.handler)(turnFor()));
    expect(sent).toMatchObject({ types: ["keepalive"], failure: broken });
  });

  it.each([
    ["throws", () => JSON.parse("SECRET"), "threw SyntaxError"],
    ["rejects", () => Promise.reject(new TypeError("SECRET")), "threw TypeError"],
    ["returns nothing", () => {}, "do not allow"],
    ["returns text", () => "no", "do not allow"],
    ["gives a reason", () => ({ refuse: "Not on a Friday." }), "Not on a Friday."],
  ])("refuses when the check %s", async (_, check, message) => {
    const events = await run(toolCallResponse("SECRET"), check);
    expectRefused(events);
    expect(events.at(-1).failure.message).toContain(message);
  });

  it("tells a check that gave no verdict from one that refused", async () => {
    const typeFor = async (check, options) => (await run(toolCallResponse("ls"), check, options)).at(-1).failure.type;
    expect(await typeFor(() => false)).toBe("tool_call_refused");
    expect(await typeFor(() => JSON.parse(""))).toBe("tool_call_unchecked");
    expect(await typeFor(() => new Promise(() => {}), { timeoutMs: 1 })).toBe("tool_call_unchecked");
    expect(await typeFor(() => true, { maxHeldBytes: 1 })).toBe("tool_call_unchecked");
  });

  it("refuses when the check is too slow, and cancels an upstream that does not end", () =>
    withVirtualTime(async (time) => {
      const [upstream, turn] = [fakeUpstream([done(bad)]), turnFor()];
      const sent = watch(guardToolCalls(() => new Promise(() => {}))(upstream.handler)(turn));
      await time.advance(59_999);
      expect(sent.events).toEqual([]);
      await time.advance(2001);
      expectRefused(sent.events);
      expect([upstream.cancellations, turn.flow.paused, time.pendingTimers]).toEqual([1, false, 0]);
    }));

  it("bounds what it holds, but not what passes", async () => {
    const options = { maxHeldBytes: 1000 };
    const long = "SECRET".repeat(200);
    expectRefused(await run(toolCallResponse("run", { long }), () => true, options));
    expectRefused(await run([done(call("")), ...textResponse(long)], () => true, options));
    expect((await run(textResponse(long), () => true, options)).at(-1).type).toBe("response.completed");
  });

  it("frees the flow, its timer and the upstream when the client leaves during a check", () =>
    withVirtualTime((time) => {
      const [upstream, turn] = [fakeUpstream([done(bad)]), turnFor()];
      watch(guardToolCalls(() => new Promise(() => {}))(upstream.handler)(turn)).cancel();
      expect([upstream.cancellations, turn.flow.paused, time.pendingTimers]).toEqual([1, false, 0]);
    }));
});
