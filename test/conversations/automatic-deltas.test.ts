import { toolResult, transcript, userMessage } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { PAIR_TITLE, SOCKET_PAIRS } from "../support/pairs.js";

const respond = ({ context }) => ({
  reasoning: "Next.",
  text: `Step ${context.length}.`,
  toolCalls: [{ name: "read", arguments: '{"page": 1, "title": "a b"}' }],
});
const fullUploads = (mock) => mock.requests.filter(({ body }) => !body.previous_response_id).length;
const on = (type, change) => (item) => (item.type === type ? change(item) : item);

describe.each(SOCKET_PAIRS)(PAIR_TITLE, (pair) => {
  /** Runs a tool loop that resends everything, and checks each time that the model saw what was sent. */
  const loop = async ({
    steps = 3,
    resend = (item) => item,
    edit = () => {},
    fields = () => ({}),
    seen = transcript,
  }) => {
    const { mock, connect } = await startGateway({ pair, mock: { respond } });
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

  it("sends deltas for a client that writes arguments again without their spaces", async () => {
    const resend = on("function_call", (item) => ({ ...item, arguments: JSON.stringify(JSON.parse(item.arguments)) }));
    expect(fullUploads(await loop({ resend, seen: (items) => items.length }))).toBe(1);
  });

  it.each([
    [
      "changes the model's text",
      { resend: on("message", (item) => ({ ...item, content: [{ type: "output_text", text: "No." }] })) },
    ],
    [
      "changes a space inside an argument",
      { resend: on("function_call", (item) => ({ ...item, arguments: item.arguments.replace("a b", "ab") })) },
    ],
    ["drops the reasoning", { resend: on("reasoning", () => undefined) }],
    ["adds a field that the model may see", { resend: on("message", (item) => ({ ...item, phase: "commentary" })) }],
    ["changes another field", { fields: (step) => ({ instructions: `Rule ${step}` }) }],
  ])("sends everything for a client that %s", async (_name, client) => {
    expect(fullUploads(await loop(client))).toBe(3);
  });
});
