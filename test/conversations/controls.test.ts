import { createGate, faults, toolResult, transcript, waitFor } from "@turnpike/testkit";
import { concatMap } from "rxjs";
import { describe, expect, it } from "vitest";
import { CLIENT_KEY, startGateway } from "../support/index.js";

const SLOW = faults.answer({ reasoning: "Thinking.", deltas: { count: 5000, bytes: 1 }, paceMs: 5 });
const seenLast = (mock) => transcript(mock.requests.at(-1).context);
const following = (id, input) => ({ store: false, previous_response_id: id, input });

const start = async (upstream, mock = {}, fault = SLOW, store = false) => {
  const gateway = await startGateway({ pair: { client: "websocket", upstream }, mock });
  gateway.a.once(fault);
  const client = await gateway.connect();
  const turn = client.start({ store, input: "go" });
  const { id } = (await turn.next("response.created")).response;
  await turn.next("response.output_text.delta");
  const steer = () => client.send({ type: "response.steer", previous_response_id: id, input: "turn left" });
  return { ...gateway, client, turn, id, steer };
};

describe("interrupt", () => {
  it.each([
    ["passed on", "websocket", {}, 1],
    ["emulated for an upstream that refuses it", "websocket", { interrupt: false }, 3],
    ["emulated over SSE", "sse", {}, 3],
  ])("is %s, and the next turn follows the finished items", async (_name, upstream, settings, itemsSent) => {
    const { mock, client, turn, id } = await start(upstream, settings);
    client.send({ type: "response.interrupt", response_id: id, mode: "discard_partial_items" });
    const { terminal } = await turn.result;
    expect(terminal).toMatchObject({
      type: "response.incomplete",
      response: { id, incomplete_details: { reason: "interrupted" } },
    });
    await waitFor(() => mock.requests[0].outcome !== "running");
    await client.turn(following(id, "stop"));
    expect(seenLast(mock)).toEqual(["user: go", "reasoning", "user: stop"]);
    expect([mock.requests[1].body.input].flat()).toHaveLength(itemsSent);
  });
});

describe("inject", () => {
  it.each(["websocket", "sse"])("hands its input back when it comes after the response (%s)", async (upstream) => {
    const { client, turn, id } = await start(upstream, {}, faults.answer({ text: "Done." }));
    await turn.result;
    const input = [{ type: "function_call_output", call_id: "c", output: "late" }];
    const next = client.listen();
    client.send({ type: "response.inject", response_id: id, input });
    expect(await next.next("response.inject.failed")).toMatchObject({ response_id: id, input });
  });

  it("is handed back by an upstream that does not know it, and the response goes on", async () => {
    const gate = createGate();
    const { client, turn, id } = await start("websocket", {}, faults.hold(gate, "firstDelta"));
    const input = [{ type: "function_call_output", call_id: "c", output: "early" }];
    client.send({ type: "response.inject", response_id: id, input });
    expect(await turn.next("response.inject.failed")).toMatchObject({ input, error: { code: "invalid_event" } });
    gate.release();
    expect(await turn.result).toMatchObject({ text: "Hello from a.", terminal: { type: "response.completed" } });
  });
});

describe("steer", () => {
  it("delivers the successor as a turn of its own, and remembers it", async () => {
    const { mock, client, turn, steer, summary } = await start("websocket");
    steer();
    expect((await turn.result).terminal.response.incomplete_details.reason).toBe("steered");
    const successor = await client.listen().result;
    expect(successor.text).toBe("Hello from a.");
    expect((await summary(1)).attempts).toMatchObject([{ socket: "adopted" }]);
    const known = [...seenLast(mock), "assistant: Hello from a.", "user: on"];
    mock.killSockets();
    await client.turn(following(successor.responseId, "on"));
    expect(seenLast(mock)).toEqual(known);
    expect(known).toContain("user: turn left");
  });

  it("counts a successor for the account that runs it, though a reload has removed that one", async () => {
    const { steer, reload, summary } = await start("websocket");
    await reload({ accounts: ["b"] });
    steer();
    expect((await summary(1)).attempts).toMatchObject([{ accountId: "a", socket: "adopted" }]);
  });

  it.each([
    [false, false],
    [true, false],
    [true, true],
  ])("puts input that waits for a tool result before it (socket lost: %s, stored: %s)", async (isLost, store) => {
    const gate = createGate();
    const answer = [faults.answer({ text: "On it.", toolCalls: [{ name: "ls" }] }), faults.hold(gate, "firstDelta")];
    const { mock, client, turn, id, steer } = await start("websocket", {}, answer, store);
    steer();
    await turn.next("response.steer.accepted");
    gate.release();
    const { output } = await turn.result;
    await waitFor(() => client.socket.events.some(({ type }) => type === "response.steer.pending"));
    if (isLost) mock.killSockets();
    await client.turn(following(id, [toolResult(output[1], "a.txt")]));
    expect(seenLast(mock).slice(-3)).toEqual([
      "function_call: ls {}",
      "user: turn left",
      "function_call_output: a.txt",
    ]);
  });

  it.each([
    ["over SSE", "sse", {}],
    ["by an upstream that fails it", "websocket", { steer: "fail" }],
    ["by an upstream that does not know it", "websocket", { steer: "unsupported" }],
  ])("is handed back %s, and the response goes on", async (_name, upstream, settings) => {
    const gate = createGate();
    const { turn, steer } = await start(upstream, settings, faults.hold(gate, "firstDelta"));
    steer();
    expect((await turn.next("response.steer.failed")).steer.input).toBe("turn left");
    gate.release();
    expect(await turn.result).toMatchObject({ text: "Hello from a.", terminal: { type: "response.completed" } });
  });
});

describe("input that is not used", () => {
  const handedBack = ({ socket }) =>
    socket.events.filter(({ type }) => /^response\.(steer|inject)\.failed$/.test(type));

  it("comes back when the successor of an accepted steer is refused", async () => {
    const { client, steer, reload } = await start("websocket");
    await reload({ clients: [{ id: "test", key: CLIENT_KEY, models: ["another"] }] });
    steer();
    await waitFor(() => handedBack(client)[0]);
    expect(client.socket.events.slice(-2)).toMatchObject([
      { type: "error", error: { code: "model_not_allowed" } },
      { type: "response.steer.failed", steer: { input: "turn left" } },
    ]);
  });

  it.each(["websocket", "sse"])(
    "comes back when the %s upstream had ended, and the client did not know",
    async (upstream) => {
      const gate = createGate();
      const slowEnd = (next) => (turn) =>
        next(turn).pipe(concatMap((event) => (event.kind === "terminal" ? gate.pass().then(() => event) : [event])));
      const { connect } = await startGateway({ pair: { client: "websocket", upstream }, policies: [slowEnd] });
      const client = await connect();
      const { id } = (await client.start({ store: false, input: "go" }).next("response.created")).response;
      await gate.reached;
      client.send({ type: "response.steer", previous_response_id: id, input: "turn left" });
      client.send({ type: "response.inject", response_id: id, input: [] });
      // Frames are taken in order, so this refusal shows that the two have been.
      await client.turn({ stream_id: "other", background: true });
      gate.release();
      await waitFor(() => handedBack(client)[1]);
      expect(handedBack(client)).toMatchObject([{ steer: { input: "turn left" } }, { response_id: id, input: [] }]);
    },
  );

  it.each(["websocket", "sse"])(
    "comes back once, though the turn then moves to another account (%s)",
    async (upstream) => {
      const gate = createGate();
      const { a, connect } = await startGateway({
        pair: { client: "websocket", upstream },
        accounts: ["a", "b"],
        mock: { steer: "fail" },
        timeouts: { keepalive: "100ms" },
      });
      a.once([faults.hold(gate, "preamble"), faults.reset("preamble")]);
      const client = await connect();
      const turn = client.start({ store: false, input: "go" });
      const { id } = (await turn.next("response.created")).response;
      client.send({ type: "response.steer", previous_response_id: id, input: "turn left" });
      await turn.next("response.steer.failed");
      gate.release();
      expect((await turn.result).text).toBe("Hello from b.");
      await client.turn({ background: true });
      expect(handedBack(client)).toHaveLength(1);
    },
  );

  it.each([
    ["a successor has", {}],
    ["a follow-up will have", { toolCalls: [{ name: "ls" }] }],
  ])("does not include a steer that %s", async (_name, answer) => {
    const gate = createGate();
    const script = [faults.answer({ text: "On it.", ...answer }), faults.hold(gate, "firstDelta")];
    const { client, turn, steer } = await start("websocket", { steer: "finish" }, script);
    steer();
    await turn.next("response.steer.accepted");
    client.send({ type: "response.create", background: true });
    gate.release();
    await waitFor(() => client.socket.events.at(-1).type === "error");
    expect(handedBack(client)).toEqual([]);
  });
});

describe.each(["websocket", "sse"])("lanes over a %s upstream that refuses stream_id", (upstream) => {
  it("runs y beside the first x, holds the second x, stamps each event, and lets a lane fork from another", async () => {
    const gate = createGate();
    const { a, mock, connect } = await startGateway({ pair: { client: "websocket", upstream } });
    a.once(faults.hold(gate), ({ body }) => body.input === "x1");
    const client = await connect();
    const [x1, x2, y] = [
      ["x", "x1"],
      ["x", "x2"],
      ["y", "y1"],
    ].map(([stream_id, input]) => client.start({ store: false, stream_id, input }));
    const { responseId } = await y.result;
    await gate.reached;
    expect(mock.requests.map(({ body }) => body.input).sort()).toEqual(["x1", "y1"]);
    gate.release();
    const lanes = await Promise.all(
      [x1, x2, y].map(async ({ result }) => [...new Set((await result).events.map(({ stream_id }) => stream_id))]),
    );
    expect(lanes).toEqual([["x"], ["x"], ["y"]]);
    await client.turn({ ...following(responseId, "z1"), stream_id: "z" });
    expect(seenLast(mock)).toEqual(["user: y1", "assistant: Hello from a.", "user: z1"]);
  });
});
