import { TurnEvent } from "@turnpike/core";
import fc from "fast-check";
import { from } from "rxjs";
import { describe, expect, it } from "vitest";
import { CHAT, DIALECTS, HI, MESSAGES, output, SCHEMA, start } from "./support.js";

const SEED = { seed: 20_270_102, numRuns: 60 };
/** Few letters, so that stop sequences match, and each kind that JSON or SSE could trip over. */
const text = fc.string({
  unit: fc.constantFrom("a", "b", " ", "\n", '"', "\\", "é", "🙂", "\u2028", ',"delta":"'),
  maxLength: 8,
});
const words = text.filter((value) => value.trim() !== "");
const json = fc.dictionary(
  fc.constantFrom("a", "é", "10", "2"),
  fc.oneof(text, fc.integer(), fc.boolean(), fc.array(text, { maxLength: 2 })),
  { noNullPrototype: true },
);

const reasoning = fc.array(words, { maxLength: 2 }).map((summary) => output.reasoning(summary));
const message = fc
  .tuple(words, fc.constantFrom(undefined, "commentary", "final_answer"))
  .map(([said, phase]) => output.message(said, { phase }));
const call = fc
  .tuple(json, fc.constantFrom(0, 1))
  .map(([value, indent]) => output.call(JSON.stringify(value, null, indent)));
const items = fc.array(fc.oneof(reasoning, message, call), { maxLength: 5 });

/** One item's events, with its text in deltas of `size` characters, or in none. */
function eventsOf(item, index, size) {
  const place = { output_index: index, item_id: item.id };
  const deltas = (type, whole) =>
    size === 0
      ? []
      : (whole.match(new RegExp(`.{1,${size}}`, "gsu")) ?? []).map((delta) => ({
          type: `response.${type}.delta`,
          ...place,
          delta,
        }));
  const summary = (item.summary ?? []).flatMap((part) => [
    { type: "response.reasoning_summary_part.added", ...place },
    ...deltas("reasoning_summary_text", part.text),
  ]);
  return [
    { type: "response.output_item.added", ...place, item: { id: item.id, type: item.type, phase: item.phase } },
    ...summary,
    ...deltas("output_text", item.content?.[0].text ?? ""),
    ...deltas("function_call_arguments", item.arguments ?? ""),
    { type: "response.output_item.done", ...place, item },
  ];
}

/** A whole response. Items begin in order, and `picks` says whose event comes next among those that have begun. */
function responseOf(said, { size, picks, status }) {
  const queues = said.map((item, index) => eventsOf(item, index, size));
  const events = [];
  for (let step = 0; queues.length > 0; step++) {
    const begun = queues.filter((queue) => queue[0].type !== "response.output_item.added").length;
    const at = Math.min(picks[step] ?? 0, begun, queues.length - 1);
    events.push(queues[at].shift());
    if (queues[at].length === 0) queues.splice(at, 1);
  }
  const usage = { input_tokens: 9, input_tokens_details: { cached_tokens: 4 }, output_tokens: 3 };
  return [...events, { type: `response.${status}`, response: { id: "resp_1", output: said, usage } }];
}

const delivery = fc.record({
  size: fc.nat(3),
  picks: fc.array(fc.nat(2), { maxLength: 30, size: "max" }),
  status: fc.constantFrom("completed", "completed", "incomplete"),
});

describe.each(DIALECTS)("$name, for any response,", (dialect) => {
  /** All that a reply says, without what differs between any two replies or is the stream helper's own. */
  const meaningOf = (reply) => ({
    reason: dialect.reasonOf(reply),
    usage: reply.usage,
    text: dialect === CHAT ? reply.choices[0].message.content : reply.content,
    calls: dialect.callsOf(reply),
    stop: reply.stop_sequence,
  });

  it("gives the same reply streamed and plain, as the SDK assembles them", async () => {
    let events = [];
    const gateway = await start({ pipeline: () => () => from(events.map((event) => TurnEvent.of(event))) });
    const stops = fc.array(fc.constantFrom("ab", "b a", "\n\n", "🙂a", "aab", 'a"'), { maxLength: 3 });
    await fc.assert(
      fc.asyncProperty(items, delivery, stops, async (said, how, stop) => {
        events = responseOf(said, how);
        const streamed = meaningOf(await dialect.ask(gateway, dialect.stop(stop), true));
        // Without deltas, so that the way the text was split cannot matter either.
        events = responseOf(said, { ...how, size: 0, picks: [] });
        const plain = meaningOf(await dialect.ask(gateway, dialect.stop(stop), false));
        // A turn that was cancelled at a stop sequence has only an estimate.
        expect(streamed).toEqual({ ...plain, usage: stop.length > 0 ? streamed.usage : plain.usage });
      }),
      { ...SEED, numRuns: 150 },
    );
  });

  it("gives the model its own items again when the reply is sent back", async () => {
    const gateway = await start({ mock: { acceptForeignEncryptedContent: true } });
    const visible = items.filter((said) => said.some(({ type }) => type !== "reasoning"));
    const shown = ({ id, status, content, ...item }) => ({ ...item, text: content?.[0].text });
    let run = 0;
    await fc.assert(
      fc.asyncProperty(visible, fc.boolean(), async (said, stream) => {
        gateway.a.set({ respond: () => ({ items: said }) });
        const messages = [{ role: "user", content: `Question ${run++}.` }];
        const reply = await dialect.ask(gateway, { messages }, stream);
        await dialect.ask(gateway, { messages: [...messages, ...dialect.followUp(reply)] }, stream);
        const { context } = gateway.mock.requests.at(-1);
        expect(
          context.filter(({ role, output: result }) => role !== "user" && result === undefined).map(shown),
        ).toEqual(said.map(shown));
      }),
      SEED,
    );
  });
});

const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "AA" } };
const document = { type: "document", title: "T", source: { type: "content", content: [{ type: "text", text: "t" }] } };
const RICH_REQUESTS = [
  [
    CHAT,
    {
      messages: [
        { role: "system", content: "S" },
        {
          role: "user",
          content: [
            { type: "text", text: "t" },
            { type: "image_url", image_url: { url: "u", detail: "low" } },
            { type: "file", file: { file_data: "d", filename: "f" } },
          ],
        },
        {
          role: "assistant",
          content: [{ type: "text", text: "t" }],
          refusal: "r",
          tool_calls: [
            { id: "c", function: { name: "n", arguments: "{}" } },
            { id: "d", custom: { name: "n", input: "i" } },
          ],
        },
        { role: "tool", tool_call_id: "c", content: "r" },
      ],
      tools: [
        CHAT.tool(),
        {
          type: "custom",
          custom: { name: "n", format: { type: "grammar", grammar: { syntax: "lark", definition: "d" } } },
        },
      ],
      tool_choice: { type: "function", function: { name: "n" } },
      response_format: { type: "json_schema", json_schema: { name: "n", schema: SCHEMA } },
      web_search_options: { user_location: { approximate: { city: "c" } } },
      stream_options: { include_usage: true },
      ...{
        stream: true,
        stop: ["s"],
        n: 1,
        max_tokens: 5,
        reasoning: { effort: "low" },
        modalities: ["text"],
        user: "u",
        prompt_cache_key: "k",
      },
    },
  ],
  [
    MESSAGES,
    {
      system: [{ type: "text", text: "S" }],
      messages: [
        { role: "user", content: [image, document] },
        {
          role: "assistant",
          content: [
            { type: "thinking", thinking: "t", signature: "turnpike.1.x" },
            { type: "tool_use", id: "c", name: "n", input: { a: 1 } },
          ],
        },
        { role: "user", content: [{ type: "tool_result", tool_use_id: "c", is_error: true, content: [image] }] },
        { role: "system", content: "S", output_config: { effort: "low" } },
      ],
      tools: [
        MESSAGES.tool("n", { ...SCHEMA, required: ["page"], anyOf: [{ items: {} }] }),
        { type: "web_search_20250305", name: "w", allowed_domains: ["a"] },
      ],
      tool_choice: { type: "tool", name: "n", disable_parallel_tool_use: true },
      thinking: { type: "enabled", budget_tokens: 2000 },
      output_config: { format: { type: "json_schema", schema: SCHEMA } },
      ...{ stream: true, stop_sequences: ["s"], metadata: { user_id: "u" } },
    },
  ],
];

const pathsIn = (value, path = []) =>
  typeof value === "object"
    ? Object.keys(value).flatMap((key) => [[...path, key], ...pathsIn(value[key], [...path, key])])
    : [];

describe.each(RICH_REQUESTS.map(([dialect, request]) => ({ dialect, request: { ...dialect.base, ...request } })))(
  "a malformed $dialect.name request",
  ({ dialect, request }) => {
    async function startChecker() {
      const done = { type: "response.completed", response: { id: "resp_1", output: [output.call("{}")] } };
      // Parsing shows that what would go upstream is JSON.
      const transport = (turn) => turn.request.toJSON() && from([TurnEvent.of(done)]);
      const { gateway } = await start({ transports: { sse: transport } });
      return async (body) => {
        const response = await gateway.fetch({ id: "app" })(`http://127.0.0.1${dialect.path}`, {
          method: "POST",
          body,
        });
        const reply = await response.text();
        expect([response.status, reply, body]).toEqual([
          response.ok ? 200 : 400,
          response.ok ? expect.not.stringContaining('"error"') : reply,
          body,
        ]);
        return response.status;
      };
    }

    it("gets a 400 or is served, and never a 500, whichever value is wrong", async () => {
      const check = await startChecker();
      expect(await check(JSON.stringify(request))).toBe(200);
      const wrong = fc.oneof(
        fc.constantFrom(undefined, null, "", "constructor", "\ud800", -1, 0.5, 1e99, true, [], {}, [null], [[]], HI),
        fc.jsonValue({ maxDepth: 2 }),
      );
      const statuses = new Set();
      await fc.assert(
        fc.asyncProperty(fc.constantFrom(...pathsIn(request)), wrong, async (path, value) => {
          const body = JSON.parse(JSON.stringify(request));
          path.slice(0, -1).reduce((holder, key) => holder[key], body)[path.at(-1)] = value;
          statuses.add(await check(JSON.stringify(body)));
        }),
        { ...SEED, numRuns: 800 },
      );
      expect(statuses).toEqual(new Set([200, 400]));
    });

    it("gets a 400 wherever it is cut", async () => {
      const check = await startChecker();
      const body = JSON.stringify(request);
      await fc.assert(
        fc.asyncProperty(fc.nat(body.length - 1), async (length) => (await check(body.slice(0, length))) === 400),
        SEED,
      );
    });
  },
);
