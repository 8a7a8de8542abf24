import OpenAI from "openai";
import { describe, expect, it, onTestFinished } from "vitest";
import {
  connectClient,
  createGate,
  errors,
  faults,
  startMockUpstream,
  TEST_CA,
  toolResult,
  transcript,
  waitFor,
} from "../index.js";

async function setUp(options = {}, via = "websocket") {
  const mock = await startMockUpstream(options);
  onTestFinished(() => mock.close());
  const a = mock.account("a");
  const connect = async (key = a.apiKey) => {
    const client = await connectClient({ url: a.baseUrl, key, via, deflate: true, ca: TEST_CA });
    onTestFinished(() => client.close());
    return client;
  };
  return { mock, a, connect, client: await connect(), sdk: new OpenAI({ baseURL: a.baseUrl, apiKey: a.apiKey }) };
}

describe.each(["websocket", "sse"])("the mock over %s", (via) => {
  it("refuses unknown keys, unknown parameters and a tool result without its call", async () => {
    const { client, connect } = await setUp({}, via);
    expect((await (await connect("wrong")).turn({})).status).toBe(401);
    expect((await client.turn({ stream_id: "x" })).error.code).toBe("unknown_parameter");
    const orphan = toolResult({ type: "function_call", call_id: "c" }, "ok");
    expect((await client.turn({ input: [orphan] })).error.message).toContain("No tool call");
  });

  it("keeps a stored id to its account, over TLS and in fragments", async () => {
    const { mock, client, connect } = await setUp({ tls: true, fragmentBytes: 50 }, via);
    const next = { input: "2", previous_response_id: (await client.turn({ input: "1" })).responseId };
    await (await connect()).turn(next);
    expect(transcript(mock.requests[1].context)).toEqual(["user: 1", "assistant: Hello from a.", "user: 2"]);
    expect((await (await connect(mock.account("b").apiKey)).turn(next)).status).toBe(400);
  });

  it("plays queued faults one request each", async () => {
    const { a, client } = await setUp({}, via);
    a.once(faults.error(errors.spent()));
    a.once([faults.answer({ toolCalls: [{ name: "ls" }] }), faults.reset("toolCallDone")]);
    expect((await client.turn({})).status).toBe(429);
    expect(await client.turn({})).toMatchObject({ output: [{ name: "ls" }], terminal: undefined });
  });

  it("holds a flood for a slow client, and notices when it leaves", async () => {
    const { mock, a, client } = await setUp({}, via);
    a.once(faults.flood(200));
    const turn = client.start({});
    turn.pause();
    await waitFor(() => mock.requests[0]?.backpressured);
    turn.abort();
    await waitFor(() => mock.requests[0].cancelled);
    expect(mock.requests[0].sentBytes).toBeLessThan(50 * 2 ** 20);
  });
});

it("knows an unstored id only on its socket, until an error", async () => {
  const { client, connect } = await setUp();
  const after = ({ responseId }) => ({ store: false, previous_response_id: responseId });
  const first = await client.turn({ store: false, generate: false });
  expect((await (await connect()).turn(after(first))).status).toBe(400);
  const second = await client.turn(after(first));
  expect(second.status).toBe(200);
  await client.turn({ ...after(second), nonsense: 1 });
  expect((await client.turn(after(second))).error.code).toBe("previous_response_not_found");
});

it("follows a steer with a successor", async () => {
  const { mock, a, client } = await setUp();
  a.once(faults.hold(createGate(), "firstDelta"));
  const turn = client.start({ input: "1" });
  const { response } = await turn.next();
  client.send({ type: "response.steer", previous_response_id: response.id, input: "2" });
  expect((await turn.result).terminal.response.incomplete_details.reason).toBe("steered");
  expect((await client.listen().result).text).toBe("Hello from a.");
  expect(transcript(mock.requests[1].context).at(-1)).toBe("user: 2");
});

it("serves the SDK's stream helper and background responses", async () => {
  const { a, sdk } = await setUp({ respond: () => ({ reasoning: "hm", text: "a b", toolCalls: [{ name: "ls" }] }) });
  const { output } = await sdk.responses.stream({ model: "m", input: "hi" }).finalResponse();
  expect(output.map((item) => item.type)).toEqual(["reasoning", "message", "function_call"]);
  a.once(faults.stall("preamble"));
  const { id } = await sdk.responses.create({ model: "m", input: "hi", background: true });
  expect((await sdk.responses.cancel(id)).status).toBe("cancelled");
});

it("honours a refresh token once", async () => {
  const { mock, a } = await setUp();
  const body = JSON.stringify({ client_id: "c", grant_type: "refresh_token", ...a.authFile().tokens });
  const refresh = async () => (await fetch(mock.tokenUrl, { method: "POST", body })).status;
  expect([await refresh(), await refresh()]).toEqual([200, 401]);
});

it("refuses, spoils and resets handshakes in the order scripted", async () => {
  const { a, connect } = await setUp();
  a.once(faults.refuseHandshake({ status: 426 }), (handshake) => handshake.deflateOffered);
  a.once(faults.badExtension());
  a.once(faults.resetHandshake());
  expect((await (await connect()).turn({})).status).toBe(426);
  expect((await (await connect()).turn({})).error.message).toContain("Extensions");
  expect((await (await connect()).turn({})).status).toBe(0);
});

it("closes with 1009 above its size limit", async () => {
  const { client } = await setUp({ maxMessageBytes: 100 });
  expect((await client.turn({ input: "x".repeat(100) })).closeCode).toBe(1009);
});

it("runs lanes side by side, and ends an interrupted response", async () => {
  const { a, client } = await setUp({ lanes: true });
  a.once(faults.stall("preamble"));
  const stalled = client.start({ stream_id: "x" });
  const { response } = await stalled.next();
  expect((await client.turn({ stream_id: "y" })).text).toBe("Hello from a.");
  client.send({ type: "response.interrupt", response_id: response.id });
  expect((await stalled.result).terminal.response.incomplete_details.reason).toBe("interrupted");
});
