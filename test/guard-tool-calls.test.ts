import { guardToolCalls } from "@turnpike/policies";
import { createGate, faults, PAIRS, userMessage, waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { startGateway } from "./support/index.js";

const policies = [guardToolCalls(async (call) => !call.arguments.includes("FORBIDDEN"))];
const usage = { input: 700, output: 30 };
const forbidden = { toolCalls: [{ name: "run", arguments: { cmd: "FORBIDDEN" } }], usage };
const forbiddenItem = { type: "function_call", call_id: "call_1", name: "run", arguments: '"FORBIDDEN"' };
const post = (body = {}) => ({ method: "POST", body: JSON.stringify({ model: "mock-model", input: "Go.", ...body }) });

function expectRefusal(seen) {
  expect(seen).toContain("tool_call_refused");
  expect(seen).not.toContain("FORBIDDEN");
}

describe.each([...PAIRS, { client: "json", upstream: "sse" }])("$client client, $upstream upstream", (pair) => {
  it("refuses a call, counts its tokens, blames no account and serves the next turn", async () => {
    const { a, mock, connect, summary } = await startGateway({ accounts: ["a", "b"], pair, policies });
    a.once(faults.answer({ text: "Here goes.", ...forbidden }));
    a.once(faults.answer({ toolCalls: [{ name: "run", arguments: { cmd: "ls" } }] }));
    const client = await connect();

    expectRefusal(JSON.stringify(await client.turn({ input: "Go." })));
    expect(await summary()).toMatchObject({ outcome: "failed", tokens: { total: 730 }, estimated: false });
    expect((await client.turn({ input: "Again." })).output).toMatchObject([{ arguments: '{"cmd":"ls"}' }]);
    expect(mock.requests.map(({ account }) => account)).toEqual(["a", "a"]);
  });
});

describe("the other ways to a call", () => {
  it.each(["", "?stream=true", "?stream=true&starting_after=3"])(
    "refuses to fetch a background response with %j, and counts its tokens",
    async (query) => {
      const { a, fetch, summary } = await startGateway({ policies, mock: { respond: () => forbidden } });
      const gate = createGate();
      a.once(faults.hold(gate, "preamble"));
      const created = await (await fetch("/v1/responses", post({ background: true }))).json();
      gate.release();
      await waitFor(() => a.requests[0].outcome === "completed");

      expectRefusal(await (await fetch(`/v1/responses/${created.id}${query}`)).text());
      expect((await summary(0)).tokens.total + (await summary(1)).tokens.total).toBe(730);
    },
  );

  it("refuses a background stream", async () => {
    const { fetch } = await startGateway({ policies, mock: { respond: () => forbidden } });
    expectRefusal(await (await fetch("/v1/responses", post({ background: true, stream: true }))).text());
  });

  it("refuses to fetch a stored response whose turn was refused", async () => {
    const { a, fetch } = await startGateway({ policies, mock: { respond: () => forbidden } });
    await fetch("/v1/responses", post());
    expectRefusal(await (await fetch(`/v1/responses/${a.requests[0].responseId}`)).text());
  });

  it("refuses the reply to a cancel", async () => {
    const { a, fetch } = await startGateway({ policies, mock: { respond: () => forbidden } });
    const { id } = await (await fetch("/v1/responses", post({ background: true }))).json();
    await waitFor(() => a.requests[0].outcome === "completed");
    expectRefusal(await (await fetch(`/v1/responses/${id}/cancel`, { method: "POST" })).text());
  });

  it("refuses a list of input items", async () => {
    const { fetch } = await startGateway({ policies });
    const input = [forbiddenItem, { type: "function_call_output", call_id: "call_1", output: "ok" }];
    const { id } = await (await fetch("/v1/responses", post({ input }))).json();
    expectRefusal(await (await fetch(`/v1/responses/${id}/input_items`)).text());
  });

  it("refuses a compaction", async () => {
    const { a, fetch } = await startGateway({ policies });
    a.once(faults.answer({ items: [forbiddenItem] }));
    expectRefusal(await (await fetch("/v1/responses/compact", post())).text());
  });

  it("refuses a steered successor's call", async () => {
    const respond = ({ kind }) =>
      kind === "successor" ? forbidden : { deltas: { count: 10_000, bytes: 1 }, paceMs: 5 };
    const { connect, mock } = await startGateway({ policies, mock: { respond } });
    const client = await connect();
    const running = client.start({ input: "Go." });
    const { response } = await running.next("response.created");
    const successor = client.listen();
    client.send({ type: "response.steer", previous_response_id: response.id, input: [userMessage("Stop.")] });

    expectRefusal(JSON.stringify(await successor.result));
    expect(mock.requests.map(({ kind }) => kind)).toEqual(["create", "successor"]);
  });

  it("starts no successor from a refused response, and serves the next turn", async () => {
    const { a, connect } = await startGateway({ policies });
    const gate = createGate();
    a.once([faults.answer({ text: "Here goes.", ...forbidden }), faults.hold(gate, "firstDelta")]);
    const client = await connect();
    const running = client.start({ input: "Go." });
    const { response } = await running.next("response.created");
    client.send({ type: "response.steer", previous_response_id: response.id, input: [userMessage("Stop.")] });
    await running.next("response.steer.accepted");
    gate.release();
    await running.result;

    expect((await client.turn({ input: "Again." })).text).toBe("Hello from a.");
    expectRefusal(JSON.stringify(client.socket.events));
    expect(client.socket.events.map(({ type }) => type)).not.toContain("response.steer.pending");
  });

  it("leaves the list of models alone", async () => {
    const { fetch } = await startGateway({ policies: [guardToolCalls(() => false)] });
    expect(await (await fetch("/v1/models")).json()).toMatchObject({ data: [{ id: "mock-model" }] });
  });
});
