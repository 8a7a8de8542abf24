import { waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { endingsOf, PAIR_TITLE, SOCKET_PAIRS } from "../support/pairs.js";
import { scriptedSocket } from "../support/scripted-socket.js";

const created = (id) => ({ type: "response.created", response: { id } });
const completed = (id) => ({ type: "response.completed", response: { id, output: [], usage: { total_tokens: 1 } } });
const delta = (text) => ({ type: "response.output_text.delta", delta: text });
const refused = (message) => ({ type: "error", status: 400, error: { type: "invalid_request_error", message } });
const LATE = refused("No response is running.");

const steer = { type: "response.steer", previous_response_id: "r1", input: "Shorter" };
const inject = { type: "response.inject", response_id: "r1", input: [{ type: "function_call_output" }] };
const interrupt = { type: "response.interrupt", response_id: "r1" };
const accepted = { type: "response.steer.accepted", steer: { id: "s1", previous_response_id: "r1" } };

/** The first response ends with `crossing` once the upstream has all of `frames`. Later creates go to `onCreate`. */
async function crossed(frames, crossing, onCreate = undefined) {
  let count = 0;
  const baseUrl = await scriptedSocket((_frame, peer) => {
    count++;
    if (count === 1) peer.send(created("r1"), delta("one"));
    else if (count === 1 + frames.length) crossing(peer);
    else if (count > frames.length) onCreate(peer, count - frames.length - 1);
  });
  const client = await (await startGateway({ accounts: [{ id: "a", baseUrl }] })).connect();
  const turn = client.start({ input: "hi" });
  await turn.next("response.output_text.delta");
  for (const frame of frames) client.send(frame);
  return { client, first: await turn.result };
}

describe("a frame that crosses the end of its response and is then refused", () => {
  const cases = [
    ["an interrupt", [interrupt], []],
    ["a frame of another type", [{ type: "content_part_buffer.create" }], []],
    ["a steer and an interrupt", [steer, interrupt], [{ type: "response.steer.failed", steer: {} }]],
    ["an inject and an interrupt", [inject, interrupt], [{ type: "response.inject.failed" }]],
  ];
  const orders = [
    ["before", [LATE, created("r2"), delta("two"), completed("r2")]],
    ["after", [created("r2"), delta("two"), LATE, completed("r2")]],
  ];

  describe.each(orders)("%s the next response begins", (_when, events) => {
    it.each(cases)("does not end the next turn: %s", async (_what, frames, answers) => {
      const { client } = await crossed(
        frames,
        (peer) => peer.send(completed("r1"), ...answers),
        (peer) => peer.send(...events),
      );
      const next = await client.turn({ input: "again" });
      expect([next.text, endingsOf(next)]).toEqual(["two", ["response.completed"]]);
    });

    it("does not end a steered successor", async () => {
      const { client } = await crossed([steer, interrupt], (peer) => peer.send(accepted, completed("r1"), ...events));
      await waitFor(() => client.socket.events.some(({ response }) => response?.id === "r2" && response.usage));
      expect(client.socket.events.map(({ type }) => type)).not.toContain("error");
    });
  });

  it("does not hide the next turn's own refusal", async () => {
    const { client } = await crossed(
      [interrupt],
      (peer) => peer.send(completed("r1")),
      (peer) => peer.send(refused("The request is bad.")),
    );
    expect((await client.turn({ input: "again" })).error.message).toBe("The request is bad.");
  });
});

describe("an error that names no frame", () => {
  it("does not hand back a steer that the upstream took, when it was about an interrupt", async () => {
    const { client, first } = await crossed([interrupt, steer], (peer) =>
      peer.send(refused("Unknown frame."), accepted, completed("r1"), created("r2")),
    );
    await waitFor(() => client.socket.events.some(({ type }) => type === "response.steer.failed"));
    expect(endingsOf(first)).toEqual(["response.incomplete"]);
    expect(client.socket.events.map(({ type }) => type)).not.toContain("response.steer.accepted");
  });

  it("does not keep a steer and its lane waiting, when it was taken for an earlier frame's", async () => {
    const { client } = await crossed(
      [interrupt],
      (peer) => peer.send(completed("r1")),
      (peer, count) => (count === 1 ? peer.send(created("r2"), delta("two")) : peer.send(LATE, completed("r2"))),
    );
    await client.start({ input: "again" }).next("response.output_text.delta");
    client.send({ ...steer, previous_response_id: "r2" });
    await waitFor(() => client.socket.events.some(({ type }) => type === "response.steer.failed"));
    expect(client.socket.events.at(-1).steer.input).toBe("Shorter");
  });
});

it.each([
  ["an accepted steer whose response breaks", steer, [accepted]],
  ["an accepted steer that gets no successor", steer, [accepted, completed("r1")]],
  ["an inject that crosses the end", inject, [completed("r1")]],
])("hands back, once, the input of %s", async (_what, frame, events) => {
  const { client } = await crossed([frame], (peer) => {
    peer.send(...events);
    peer.close(1011);
  });
  const handedBack = () => client.socket.events.filter(({ type }) => type === `${frame.type}.failed`);
  await waitFor(() => handedBack().length > 0);
  expect(handedBack().map((event) => (event.steer ?? event).input)).toEqual([frame.input]);
});

it("says why a frame between turns is refused", async () => {
  const client = await (await startGateway()).connect();
  client.send({ type: "content_part_buffer.create" });
  const { error } = await waitFor(() => client.socket.events[0]);
  expect(error.message).toContain("chooses an upstream socket for each turn");
});

it.each(SOCKET_PAIRS)(
  `reads all that arrived before a reset, though it follows a ping: ${PAIR_TITLE}`,
  async (pair) => {
    const text = "x".repeat(1000);
    const baseUrl = await scriptedSocket(({ input }, peer) => {
      if (input === "widen")
        return peer.send(created("r0"), ...Array(40).fill(delta(text.repeat(50))), completed("r0"));
      // One process runs both sides, so all of this is in the kernel's buffer before the gateway reads again.
      peer.tcp.cork();
      peer.ping();
      peer.send(created("r1"), ...Array(73).fill(delta(text)), completed("r1"));
      peer.tcp.uncork();
      peer.tcp.resetAndDestroy();
    });
    const { connect } = await startGateway({ pair, accounts: [{ id: "a", baseUrl }] });
    const client = await connect({ headers: { "session-id": "s" } });
    // A new connection's TCP window is too narrow to take it all at once.
    await client.turn({ input: "widen" });
    const result = await client.turn({ input: "hi" });
    expect([result.text.length, endingsOf(result)]).toEqual([73_000, ["response.completed"]]);
  },
);
