import { redactOutput } from "turnpike";
import { faults, PAIRS, textOf } from "turnpike/testkit";
import { expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { PAIR_TITLE } from "../support/pairs.js";

const pieces = ["The key is s", "k-12", "345, keep", " it safe and sound."];
const ORIGINAL = pieces.join("");
const REDACTED = "The key is [key], keep it safe and sound.";
const options = {
  mock: { respond: () => ({ pieces }) },
  policies: [redactOutput(/sk-\d+/, "[key]", { maxLength: 10 })],
};

it.each(PAIRS)(`hides a match from the client and keeps it for the model, ${PAIR_TITLE}`, async (pair) => {
  const { a, b, connect, fetch } = await startGateway({ ...options, pair, accounts: ["a", "b"] });
  const client = await connect();
  const first = await client.turn({ input: "one" });
  const second = await client.turn({ input: "two", previous_response_id: first.responseId });
  const stored = await (await fetch(`/v1/responses/${first.responseId}`)).text();
  const items = await (await fetch(`/v1/responses/${second.responseId}/input_items`)).text();
  a.always(faults.reset());
  await client.turn({ input: "three", previous_response_id: second.responseId });

  expect(first.text).toBe(REDACTED);
  for (const copy of [JSON.stringify(first.events), stored, items])
    expect([copy.includes(REDACTED), copy.includes("k-12")]).toEqual([true, false]);
  expect(a.requests[1].context.map(textOf)).toEqual(["one", ORIGINAL, "two"]);
  expect(b.requests[0].context.map(textOf)).toEqual(["one", ORIGINAL, "two", ORIGINAL, "three"]);
});

it("redacts a plain JSON reply", async () => {
  const { connect } = await startGateway(options);
  expect((await (await connect({ via: "json" })).turn({ input: "one" })).text).toBe(REDACTED);
});

it("resumes a background stream at any event with exactly the rest of the redacted one", async () => {
  const { connect, fetch } = await startGateway(options);
  const { responseId, events } = await (await connect({ via: "sse" })).turn({ input: "one", background: true });
  for (const { sequence_number: after } of events.slice(0, -1)) {
    const text = await (await fetch(`/v1/responses/${responseId}?stream=true&starting_after=${after}`)).text();
    const rest = [...text.matchAll(/^data: (.+)$/gm)].map(([, json]) => JSON.parse(json));
    expect(rest).toEqual(events.slice(after + 1));
  }
});
