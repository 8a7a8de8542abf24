import { TurnEvent, upstreamBody } from "@turnpike/core";
import { createGate, errors, faults, PAIRS, transcript, userMessage, waitFor } from "@turnpike/testkit";
import { of } from "rxjs";
import { describe, expect, it } from "vitest";
import { scratchDir, startGateway } from "../support/index.js";
import { accountsOf, PAIR_TITLE, SOCKET_PAIRS } from "../support/pairs.js";
import { following, PERSIST, questionsSeen } from "./persisted.js";

const referenceTo = ({ id }) => ({ type: "item_reference", id });
const referring = (answer) => ({ input: [userMessage("one"), ...answer.output.map(referenceTo), userMessage("two")] });
const WHOLE = ["user: one", "assistant: Hello from a.", "user: two"];

describe.each(PAIRS)(`an item_reference: ${PAIR_TITLE}`, (pair) => {
  it("is put in for a login, which stores nothing", async () => {
    const { mock, connect } = await startGateway({ pair, accounts: [{ id: "a", kind: "codex" }] });
    const client = await connect();
    const second = await client.turn(referring(await client.turn({ input: [userMessage("one")] })));
    expect([second.error, transcript(mock.requests.at(-1).context)]).toEqual([undefined, WHOLE]);
  });

  it("is put in when it is an id alone", async () => {
    const { mock, connect } = await startGateway({ pair, accounts: [{ id: "a", kind: "codex" }] });
    const client = await connect();
    const { output } = await client.turn({ input: [userMessage("one")] });
    await client.turn({ input: [userMessage("one"), { id: output[0].id }, userMessage("two")] });
    expect(transcript(mock.requests.at(-1).context)).toEqual(WHOLE);
  });

  it("is put in for another account after a rate limit", async () => {
    const { a, mock, connect } = await startGateway({ pair, accounts: ["a", "b"] });
    const client = await connect();
    const first = await client.turn({ input: [userMessage("one")] });
    a.always(faults.error(errors.spent()));
    expect((await client.turn(referring(first))).text).toBe("Hello from b.");
    expect(transcript(mock.requests.at(-1).context)).toEqual(WHOLE);
  });

  it("is put in from the history store after a restart", async () => {
    const options = { pair, accounts: [{ id: "a", kind: "codex" }], stateDir: scratchDir(), history: PERSIST };
    const { mock, connect, close } = await startGateway(options);
    const first = await (await connect()).turn({ input: [userMessage("one")] });
    await close();
    await (await (await startGateway({ ...options, mock })).connect()).turn(referring(first));
    expect(transcript(mock.requests.at(-1).context)).toEqual(WHOLE);
  });

  it("goes to the account that has the item once history has lost it", async () => {
    const { mock, connect, reload } = await startGateway({ pair, accounts: ["a", "b"], limits: { maxHistory: 1 } });
    const first = await (await connect()).turn({ input: [userMessage("one")] });
    await reload({ accounts: ["b", "a"] });
    await (await connect()).turn({ ...referring(first), prompt_cache_key: "another session" });
    expect([accountsOf(mock.requests), transcript(mock.requests[1].context)]).toEqual([["a", "a"], WHOLE]);
  });

  it("is not put in for another client", async () => {
    const clients = ["one", "two"].map((id) => ({ id, key: `tp-key-of-client-${id}` }));
    const { mock, connect } = await startGateway({ pair, clients, accounts: [{ id: "a", kind: "codex" }] });
    const first = await (await connect()).turn({ input: [userMessage("one")] });
    const other = await connect({ key: clients[1].key });
    await other.turn({ input: "hi" });
    expect((await other.turn(referring(first))).error).toBeDefined();
    expect(String(mock.requests.at(-1).raw)).not.toContain("Hello from a.");
  });
});

describe.each(["websocket", "sse"])("an upstream that does not store, with a %s client", (via) => {
  it("gets the whole history when it says store: false", async () => {
    const { mock, connect } = await startGateway({
      accounts: [{ id: "a", transport: "sse", mock: { flavor: "local" } }],
    });
    const client = await connect({ via });
    const first = await client.turn({ input: "one" });
    await client.turn({ previous_response_id: first.responseId, input: "two" });
    expect(questionsSeen(mock)).toEqual(["one", "two"]);
  });

  it.each([
    ["own", false],
    ["own", undefined],
    ["sse", undefined],
  ])("gets it through the transport %s when store is %s in its responses", async (name, store) => {
    const bodies = [];
    const transport = (turn) => {
      bodies.push(JSON.parse(String(Buffer.concat(upstreamBody(turn, "sse").chunks))));
      const response = { id: `r${bodies.length}`, store, output: [{ role: "assistant", content: "ok" }], usage: {} };
      return of(TurnEvent.uploaded, TurnEvent.of({ type: "response.completed", response }));
    };
    const { connect } = await startGateway({
      accounts: [{ id: "a", transport: name }],
      transports: { [name]: transport },
    });
    const client = await connect({ via });
    await client.turn({ input: "one" });
    await client.turn({ previous_response_id: "r1", input: "two" });
    expect(bodies[1]).not.toHaveProperty("previous_response_id");
    expect(transcript(bodies[1].input)).toEqual(["user: one", "assistant: ok", "user: two"]);
  });

  it("is never sent a follow-up alone once history has lost the rest", async () => {
    const accounts = [{ id: "a", transport: "sse", mock: { flavor: "local" } }];
    const { mock, connect } = await startGateway({ accounts, limits: { maxHistory: 1 } });
    const client = await connect({ via });
    const first = await client.turn({ input: "one" });
    const { error } = await client.turn({ previous_response_id: first.responseId, input: "two" });
    expect([error.code, mock.requests.length]).toEqual(["previous_response_not_found", 1]);
  });
});

it.each(SOCKET_PAIRS)(`an evicted conversation waits for its full account: ${PAIR_TITLE}`, async (pair) => {
  const accounts = [{ id: "a", maxConcurrent: 1 }, "b"];
  const started = [];
  const observers = [{ started: (turn) => started.push(turn), ended: () => {} }];
  const { a, mock, connect } = await startGateway({ pair, accounts, observers, limits: { maxHistory: 1 } });
  const client = await connect();
  const first = await client.turn(following(undefined, "one"));
  const gate = createGate();
  a.once(faults.hold(gate));
  const other = (await connect()).turn(following(undefined, "someone else"));
  await gate.reached;
  const second = client.turn(following(first, "two"));
  await waitFor(() => started[2]?.record.waitingSince);
  gate.release();
  await other;
  expect([(await second).text, questionsSeen(mock)]).toEqual(["Hello from a.", ["one", "two"]]);
});
