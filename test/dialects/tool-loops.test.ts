import { errors, faults, transcript } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { CLIENT_KEY } from "../support/index.js";
import { CHAT, DIALECTS, HI, output, start } from "./support.js";

const SPELLING = '{ "page": 1.0e1, "word": "\\u00e9" }';
const step = (account, call = {}) => ({
  items: [
    output.reasoning(["One.", "Two."], { encrypted_content: `${account.encryptedContent}${Math.random()}` }),
    output.message("Looking.", { phase: "commentary" }),
    output.call(SPELLING, call),
  ],
});
const withoutIds = (items) => items.map(({ id, status, ...item }) => item);
const isDelta = ({ body }) => body.previous_response_id !== undefined;

describe.each(DIALECTS)("a $name tool loop", (dialect) => {
  async function startLoop({ upstream = "websocket", call, ...options } = {}) {
    const gateway = await start({ pair: { client: "sse", upstream }, ...options });
    for (const account of [gateway.a, gateway.b]) account.set({ respond: () => step(account, call) });
    const loop = { ...gateway, messages: [...HI], last: () => gateway.mock.requests.at(-1) };
    /** One step. `edit` changes the JSON text of the messages that it adds. */
    loop.next = async ({ edit = (json) => json, headers, ...body } = {}) => {
      const reply = await dialect.ask(gateway, { messages: loop.messages, tools: [dialect.tool()], ...body }, true, {
        headers,
      });
      loop.messages.push(...JSON.parse(edit(JSON.stringify(dialect.followUp(reply)))));
      return reply;
    };
    return loop;
  }

  it.each(["websocket", "sse"])(
    "gives the model its own items again over %s, alike at every step",
    async (upstream) => {
      const loop = await startLoop({ upstream });
      for (let count = 0; count < 4; count++) await loop.next();
      const { requests } = loop.mock;
      const said = requests.slice(0, -1).flatMap((request) => withoutIds(request.output));
      expect(
        withoutIds(
          loop
            .last()
            .context.slice(1)
            .filter(({ type }) => type !== "function_call_output"),
        ),
      ).toEqual(said);
      expect(requests.slice(1).map(isDelta)).toEqual(Array(3).fill(upstream === "websocket"));
      expect(new Set(requests.map(({ body }) => body.prompt_cache_key)).size).toBe(1);
    },
  );

  it("restores a final answer's reasoning and phase for the next question, as a delta", async () => {
    const loop = await startLoop();
    const items = [
      output.reasoning([], { encrypted_content: loop.a.encryptedContent }),
      output.message("Ten.", { phase: "final_answer" }),
    ];
    loop.a.once(faults.answer({ items }));
    await loop.next();
    await loop.next();
    expect(loop.last().body.input).toMatchObject([{ role: "user" }]);
  });

  it.each([
    ["arguments", (json) => json.replace(/1\.0e1|(?<="page":)10/, "11"), /function_call: lookup .*11/],
    ["text", (json) => json.replace("Looking.", "Edited."), /assistant: Edited\./],
  ])("shows the model the client's own version of edited %s, with the reasoning", async (_, edit, expected) => {
    const loop = await startLoop();
    await loop.next({ edit });
    await loop.next();
    const { context } = loop.last();
    expect(transcript(context).join("\n")).toMatch(expected);
    expect(context).toMatchObject([
      { role: "user" },
      { type: "reasoning" },
      { phase: "commentary" },
      { name: "lookup" },
      { output: "Done." },
    ]);
    expect(isDelta(loop.last())).toBe(false);
    await loop.next();
    expect(isDelta(loop.last())).toBe(true);
  });

  it("does not take a long number that the client has rounded for the model's own", async () => {
    const loop = await startLoop({ upstream: "sse", call: { arguments: '{"id":12345678901234567891}' } });
    await loop.next({ edit: (json) => json.replace("12345678901234567891", "12345678901234567000") });
    await loop.next();
    expect(loop.last().context[3].arguments).toBe('{"id":12345678901234567000}');
  });

  it.each([
    ["client", () => ({ headers: { authorization: "Bearer tp-another-client-key", "x-api-key": null } })],
    ["model", () => ({ model: "other-model" })],
    ["transcript", ({ messages }) => ({ messages: messages.with(0, { role: "user", content: "Other." }) })],
  ])("restores nothing for another %s, and still runs", async (_, change) => {
    const clients = [
      { id: "test", key: CLIENT_KEY },
      { id: "other", key: "tp-another-client-key" },
    ];
    const loop = await startLoop({ clients });
    await loop.next();
    await loop.next(change(loop));
    expect(String(loop.last().raw)).not.toContain("commentary");
    // Messages carries the reasoning itself.
    expect(loop.last().context.some(({ type }) => type === "reasoning")).toBe(dialect !== CHAT);
  });

  it("runs without the entry where the index has no room for it", async () => {
    const loop = await startLoop({ limits: { maxHistory: "1KiB" } });
    await loop.next();
    await loop.next();
    expect(loop.last().outcome).toBe("completed");
    expect(String(loop.last().raw)).not.toContain("commentary");
  });

  it("never sends back reasoning that is only an id", async () => {
    const loop = await startLoop({ upstream: "sse" });
    loop.a.once(faults.answer({ items: [output.reasoning(["Hm."], { encrypted_content: null }), output.call("{}")] }));
    await loop.next();
    await loop.next();
    expect(loop.mock.requests).toHaveLength(2);
    expect(transcript(loop.last().context)).toEqual([
      "user: Hi.",
      "function_call: lookup {}",
      "function_call_output: Done.",
    ]);
  });

  it("goes on without reasoning that the next account rejects", async () => {
    const loop = await startLoop({ accounts: ["a", "b"] });
    await loop.next();
    loop.a.always(faults.error(errors.spent()));
    for (let count = 0; count < 3; count++) await loop.next();
    expect(loop.last()).toMatchObject({ account: "b", outcome: "completed" });
    expect(transcript(loop.last().context).filter((line) => line.startsWith("function_call_output"))).toHaveLength(3);
  });

  it("gives the client a new id for each call of an upstream that repeats one, and the model its own", async () => {
    const loop = await startLoop({ call: { call_id: "call_0" } });
    const ids = [];
    for (let count = 0; count < 3; count++) ids.push(dialect.callsOf(await loop.next())[0].id);
    expect(new Set(ids).size).toBe(3);
    expect(loop.last().body.input).toEqual([{ type: "function_call_output", call_id: "call_0", output: "Done." }]);
  });

  it("keeps its deltas while side requests and sub-agents share its session", async () => {
    const loop = await startLoop();
    const headers = { [dialect === CHAT ? "x-session-id" : "x-claude-code-session-id"]: "s-1" };
    const title = { messages: [{ role: "system", content: "Give a title." }, ...HI] };
    await loop.next({ headers });
    for (let count = 0; count < 3; count++) {
      await dialect.ask(loop, title, false, { headers });
      await dialect.ask(loop, { tools: [dialect.tool()] }, true, {
        headers: { ...headers, "x-claude-code-agent-id": "agent" },
      });
      await loop.next({ headers });
      expect(isDelta(loop.last())).toBe(true);
    }
    expect(new Set(loop.mock.requests.map(({ body }) => body.prompt_cache_key))).toEqual(new Set(["s-1"]));
  });
});
