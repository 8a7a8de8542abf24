import { toolResult, transcript, userMessage } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { PAIR_TITLE, SOCKET_PAIRS } from "../support/pairs.js";
import { historyMetric } from "./persisted.js";

const respond = ({ context }) => ({
  reasoning: "Next.",
  text: `Step ${context.length}.`,
  toolCalls: [{ name: "read", arguments: '{"page": 1, "title": "a b"}' }],
});
const fullUploads = (mock) => mock.requests.filter(({ body }) => !body.previous_response_id).length;
const on = (type, change) => (item) => (item.type === type ? change(item) : item);

const CASES = SOCKET_PAIRS.flatMap((pair) => [
  { ...pair, maxHistory: "1MiB" },
  { ...pair, maxHistory: 1 },
]);

describe.each(CASES)(`${PAIR_TITLE}, maxHistory $maxHistory`, ({ maxHistory, ...pair }) => {
  /** Runs a tool loop that resends everything, and checks each time that the model saw what was sent. */
  const loop = async ({
    steps = 3,
    resend = (item) => item,
    edit = () => {},
    fields = () => ({}),
    seen = transcript,
  }) => {
    const { mock, connect } = await startGateway({ pair, mock: { respond }, limits: { maxHistory } });
    const client = await connect();
    const input = [userMessage("Read it all.")];
    for (let step = 0; step < steps; step++) {
      edit(input, step);
      const { output } = await client.turn({ store: false, input, ...fields(step) });
      expect(seen(mock.requests.at(-1).context)).toEqual(seen(input));
      input.push(...output.flatMap((item) => resend(item) ?? []), toolResult(output.at(-1), `page ${step}`));
    }
    return mock;
  };

  it("uploads a history of 20 turns in full twice when an early item is edited once", async () => {
    const edit = (input, step) => step === 10 && input.splice(4, 1, { ...input[4], output: "edited" });
    const mock = await loop({ steps: 20, edit });
    expect([fullUploads(mock), mock.handshakes.length]).toEqual([2, 1]);
    expect(mock.requests.at(-1).body.input).toHaveLength(1);
  });

  it.each([
    ["drops ids and statuses", ({ id: _id, status: _status, ...item }) => item],
    ["reorders keys", (item) => Object.fromEntries(Object.entries(item).reverse())],
    ["adds a null", on("reasoning", (item) => ({ ...item, content: null }))],
    ["writes text as a string", on("message", ({ role, content }) => ({ role, content: content[0].text }))],
  ])("sends deltas for a client that %s", async (_name, resend) => {
    expect(fullUploads(await loop({ resend }))).toBe(1);
  });

  it.each(['{"page":1,"title":"a b"}', '{"title": "a\\u0020b", "page": 1.0}'])(
    "sends deltas for a client that writes arguments as %s",
    async (written) => {
      const resend = on("function_call", (item) => ({ ...item, arguments: written }));
      expect(fullUploads(await loop({ resend, seen: (items) => items.length }))).toBe(1);
    },
  );

  it.each([
    [
      "changes the model's text",
      { resend: on("message", (item) => ({ ...item, content: [{ type: "output_text", text: "No." }] })) },
    ],
    [
      "changes a space inside an argument",
      { resend: on("function_call", (item) => ({ ...item, arguments: item.arguments.replace("a b", "ab") })) },
    ],
    ["gives an item another id", { resend: on("message", (item) => ({ ...item, id: "msg_other" })) }],
    ["drops the reasoning", { resend: on("reasoning", () => undefined) }],
    ["adds a field that the model may see", { resend: on("message", (item) => ({ ...item, phase: "commentary" })) }],
    ["changes another field", { fields: (step) => ({ instructions: `Rule ${step}` }) }],
  ])("sends everything for a client that %s", async (_name, client) => {
    expect(fullUploads(await loop(client))).toBe(3);
  });
});

describe.each(SOCKET_PAIRS)(`agents whose histories outgrow memory: ${PAIR_TITLE}`, (pair) => {
  const filler = (letter) => userMessage(letter.repeat(300_000));

  it("go on in deltas, and are sent whole after an edit of one byte in any part", async () => {
    const gateway = await startGateway({ pair, mock: { respond }, limits: { maxHistory: "1MiB" } });
    const agents = await Promise.all(
      [0, 1, 2].map(async (name) => ({ name, client: await gateway.connect(), input: [] })),
    );
    const step = async ({ name, client, input }) => {
      input.push(filler("x"));
      const { output } = await client.turn({ store: false, prompt_cache_key: `agent ${name}`, input });
      expect(transcript(gateway.mock.requests.at(-1).context)).toEqual(transcript(input));
      input.push(...output, toolResult(output.at(-1), "done"));
    };
    for (let round = 0; round < 3; round++) for (const agent of agents) await step(agent);
    expect(fullUploads(gateway.mock)).toBe(3);
    expect(await historyMetric(gateway, "evictions_total")).toBeGreaterThan(1);

    for (const [index, agent] of agents.entries()) {
      agent.input[index * 5] = userMessage(`${"x".repeat(299_999)}y`);
      await step(agent);
    }
    expect(fullUploads(gateway.mock)).toBe(6);
  });

  it.runIf(pair.client === "sse")("keep their deltas beside a side request with its own thread-id", async () => {
    const { mock, connect } = await startGateway({ pair, mock: { respond } });
    const client = await connect({ headers: { "session-id": "one" } });
    const input = [userMessage("main")];
    const { output } = await client.turn({ store: false, input });
    await client.turn({ store: false, input: "Name this session." }, { "thread-id": "title" });
    await client.turn({ store: false, input: [...input, ...output, toolResult(output.at(-1), "done")] });
    expect(mock.requests.at(-1).body.input).toHaveLength(1);
  });
});
