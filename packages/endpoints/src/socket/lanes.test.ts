import { TurnEvent } from "@turnpike/core";
import { waitFor } from "@turnpike/testkit";
import { Subject } from "rxjs";
import { describe, expect, it, vi } from "vitest";
import { answer, completed, created, delta, event, overloaded, serve, types } from "../../test/harness.js";

async function open(handler?, settings?) {
  const gateway = await serve(handler, settings);
  const client = await gateway.connect("websocket");
  /** Resolves once the gateway has handled every frame sent so far. */
  const settled = () => client.turn({ stream_id: "settled", background: true });
  return { gateway, client, settled };
}

function controlsOf({ turn }) {
  const frames = [];
  turn.controls.subscribe((frame) => frames.push(frame.toJSON()));
  return frames;
}

describe("lanes", () => {
  it("run in order within a lane and side by side across lanes, and stamp every event", async () => {
    const { gateway, client, settled } = await open();
    const [x1, x2, y] = ["x", "x", "y"].map((stream_id, n) => client.start({ stream_id, n }));
    await settled();
    expect(gateway.calls.map(({ turn }) => [turn.lane, turn.request.get("n")])).toEqual([
      ["x", 0],
      ["y", 2],
    ]);
    expect(gateway.calls[0].turn.request.has("stream_id")).toBe(false);
    gateway.calls[1].out.error(overloaded());
    gateway.calls[0].emit(TurnEvent.fromBytes(Buffer.from('{"type":"response.x"} \n')), completed());
    (await gateway.call(2)).emit(completed());
    const lanesOf = async (turn) => (await turn.result).events.map(({ stream_id }) => stream_id);
    expect(await Promise.all([x1, x2, y].map(lanesOf))).toEqual([["x", "x"], ["x"], ["y"]]);
  });

  it("share a session within a socket and not across sockets", async () => {
    const { gateway, client } = await open(answer);
    await client.turn({ stream_id: "x" });
    await client.turn({ stream_id: "y", previous_response_id: "resp_1" });
    await (await gateway.connect("websocket")).turn({});
    const [first, fork, other] = gateway.calls.map(({ turn }) => turn.session);
    expect([fork === first, other === first]).toEqual([true, false]);
  });

  it("keep 16 responses in flight and take 32 names", async () => {
    const { gateway, client } = await open();
    for (let lane = 0; lane < 32; lane++) client.start({ stream_id: `l${lane}` });
    const refused = await client.turn({ stream_id: "extra" });
    expect(refused.terminal).toMatchObject({
      status: 400,
      stream_id: "extra",
      error: { code: "websocket_stream_limit_reached" },
    });
    expect(gateway.calls).toHaveLength(16);
    gateway.calls[3].emit(completed());
    expect((await gateway.call(16)).turn.lane).toBe("l16");
  });

  it.each(["", "a b", "x".repeat(257), 5])("refuse the stream_id %j", async (stream_id) => {
    const { client } = await open(answer);
    expect(await client.turn({ stream_id })).toMatchObject({ status: 400, error: { code: "invalid_stream_id" } });
  });

  it("refuse a create when too many wait", async () => {
    const { gateway, client } = await open(undefined, { limits: { maxQueuedTurns: 2 } });
    for (const _ of [1, 2, 3, 4]) client.start({});
    await waitFor(() => client.socket.events.length);
    expect(client.socket.events).toMatchObject([{ status: 429, error: { code: "too_many_queued_turns" } }]);
    expect(gateway.calls).toHaveLength(1);
  });

  it("refuse a background create, and those that wait during a drain, each in its place", async () => {
    const { gateway, client, settled } = await open();
    const turns = [client.start({}), client.start({ background: true }), client.start({}), client.start({})];
    await settled();
    gateway.calls[0].emit(completed());
    const third = await gateway.call(1);
    const closed = gateway.endpoints.close();
    third.emit(completed());
    expect(await Promise.all(turns.map(async ({ result }) => (await result).status))).toEqual([200, 400, 200, 503]);
    expect(await client.socket.closed).toBe(1012);
    await closed;
  });
});

describe("control frames", () => {
  it("go to the turn that they name by response id or lane, and are replayed to each subscriber", async () => {
    const { gateway, client, settled } = await open();
    client.start({ stream_id: "x" });
    client.start({ stream_id: "y" });
    (await gateway.call(1)).emit(created("resp_y"));
    gateway.calls[0].emit(created("resp_x"));
    const interrupt = { type: "response.interrupt", response_id: "resp_y" };
    const steer = { type: "response.steer", previous_response_id: "resp_x", input: "more" };
    for (const frame of [interrupt, steer, { type: "other", stream_id: "y" }]) client.send(frame);
    await settled();
    expect(controlsOf(gateway.calls[0])).toEqual([steer]);
    for (const _ of [1, 2]) expect(controlsOf(gateway.calls[1])).toEqual([interrupt, { type: "other" }]);
  });

  it("are answered by their type when no such turn runs", async () => {
    const { client } = await open(answer);
    client.send({ type: "response.interrupt", response_id: "resp_0" });
    client.send({ type: "response.steer", previous_response_id: "resp_0", input: "more" });
    client.send({ type: "other" });
    client.send({});
    await waitFor(() => client.socket.events.length >= 3);
    expect(client.socket.events).toMatchObject([
      { type: "response.steer.failed", steer: { previous_response_id: "resp_0", input: "more" } },
      { type: "error", status: 400 },
      { type: "error", status: 400 },
    ]);
  });

  it("are bounded for each turn", async () => {
    const { gateway, client, settled } = await open();
    client.start({});
    for (let count = 0; count < 257; count++) client.send({ type: "other" });
    await settled();
    expect(controlsOf(gateway.calls[0])).toHaveLength(256);
    expect(client.socket.events[0].error.code).toBe("too_many_frames");
  });

  it("may earn an error that does not end the turn", async () => {
    const { gateway, client } = await open();
    client.start({});
    (await gateway.call()).emit(TurnEvent.of({ type: "error" }, "out-of-band"), delta("a"), completed());
    await waitFor(() => client.socket.events.length === 3);
    expect(types(client.socket.events)).toEqual(["error", "response.output_text.delta", "response.completed"]);
  });
});

describe("a steered response", () => {
  async function steered() {
    const { gateway, client, settled } = await open();
    const first = client.start({ stream_id: "x", input: "first", temperature: 1 });
    const call = await gateway.call();
    const input = [{ role: "user", content: "more" }];
    const steering = { responseId: "resp_1", input, notices: new Subject(), outcome: undefined, discard: vi.fn() };
    call.emit(created(), completed().withFacts({ steering }));
    await first.result;
    client.send({ type: "response.create", stream_id: "x", input: "next" });
    await settled();
    expect(gateway.calls).toHaveLength(1);
    const conclude = (outcome) => Object.assign(steering, { outcome }).notices.complete();
    return { gateway, client, steering, conclude };
  }

  it("keeps its lane until its successor has run through the handler", async () => {
    const { gateway, client, steering, conclude } = await steered();
    conclude("started");
    const successor = await gateway.call(1);
    expect(successor.turn).toMatchObject({ adopts: steering, lane: "x" });
    const expected = { previous_response_id: "resp_1", input: steering.input, temperature: 1 };
    expect(successor.turn.request.toJSON()).toMatchObject(expected);
    expect(steering.discard).not.toHaveBeenCalled();
    successor.emit(created("resp_2"), completed("resp_2"));
    expect((await client.listen("x").result).responseId).toBe("resp_2");
    expect((await gateway.call(2)).turn.request.get("input")).toBe("next");
    expect(steering.discard).toHaveBeenCalled();
  });

  it("passes its notices on, and frees the lane when no successor starts", async () => {
    const { gateway, client, steering, conclude } = await steered();
    steering.notices.next(event("codex.rate_limits"));
    steering.notices.next(event("response.steer.pending"));
    conclude("pending");
    expect(await client.listen("x").next()).toEqual({ type: "response.steer.pending", stream_id: "x" });
    expect((await gateway.call(1)).turn.adopts).toBeUndefined();
    expect(steering.discard).toHaveBeenCalled();
  });

  it("is discarded when the client leaves", async () => {
    const { gateway, client, steering } = await steered();
    client.close();
    await waitFor(() => steering.discard.mock.calls.length);
    expect(gateway.calls).toHaveLength(1);
  });
});
