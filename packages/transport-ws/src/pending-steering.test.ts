import { createGate, faults, waitFor } from "@turnpike/testkit";
import { lastValueFrom, toArray } from "rxjs";
import { describe, expect, it } from "vitest";
import { COMPLETED, CREATED, transportTo, withMock, wsUpstream } from "../test/harness.js";

const ACCEPTED = '{"type":"response.steer.accepted","steer":{"id":"s1","previous_response_id":"r1"}}';
const OUT_OF_TOKENS =
  '{"type":"response.incomplete","response":{"id":"r1","incomplete_details":{"reason":"max_output_tokens"}}}';
const steer = (id, input = "Shorter") => ({ type: "response.steer", previous_response_id: id, input });
const noticesOf = async ({ notices }) => (await lastValueFrom(notices.pipe(toArray()))).map((event) => event.toJSON());

/** Starts a turn that the mock holds after its preamble. */
async function heldTurn(settings = {}) {
  const setup = await withMock(settings);
  const gate = createGate();
  setup.a.once(faults.hold(gate, "preamble"));
  const running = setup.start();
  const { responseId } = await running.until("response.created");
  return { ...setup, gate, running, responseId };
}

/** Sends one frame into a running turn, to which the upstream reacts with `replies`. A number is a close code. */
async function scripted(frame, replies, options = {}) {
  const url = await wsUpstream((ws, message) => {
    for (const reply of message.includes("response.create") ? [CREATED] : replies) {
      if (typeof reply === "number") ws.close(reply);
      else ws.send(reply);
    }
  });
  const setup = transportTo(url, options);
  const running = setup.start();
  running.control(frame);
  const failure = await running.ended;
  return { ...setup, running, failure, steering: running.events.at(-1)?.steering };
}

describe("frames during a turn", () => {
  it("passes an interrupt on without its lane, and keeps the socket", async () => {
    const { mock, running, responseId, sockets } = await heldTurn();
    const interrupt = { type: "response.interrupt", response_id: responseId, mode: "discard_partial_items" };
    running.control({ ...interrupt, stream_id: "x" });
    await running.until("response.incomplete");
    expect(mock.frames[0].body).toEqual(interrupt);
    expect([running.turn.record.committed, sockets.size]).toEqual([false, 1]);
  });

  it.each([
    ["completed", COMPLETED],
    ["ran out of tokens", OUT_OF_TOKENS],
  ])("keeps a socket on which an interrupt came after the response %s", async (_how, terminal) => {
    const { sockets, failure } = await scripted({ type: "response.interrupt" }, [terminal]);
    expect([failure, sockets.size]).toEqual([undefined, 1]);
  });

  it("passes on only the first of two interrupts", async () => {
    const { mock, running, responseId, run } = await heldTurn();
    const interrupt = { type: "response.interrupt", response_id: responseId, mode: "discard_partial_items" };
    running.control(interrupt);
    running.control(interrupt);
    await running.ended;
    expect((await run()).attempt.socket).toBe("reused");
    expect(mock.frames).toHaveLength(1);
  });

  it("commits the turn on any other frame", async () => {
    const { running } = await scripted({ type: "content_part_buffer.append" }, [COMPLETED]);
    expect(running.turn.record).toMatchObject({ committed: true, contextChanged: true });
  });
});

describe("steering", () => {
  it("holds the successor of several steers for the turn that adopts it", async () => {
    const { mock, gate, running, responseId, run, start } = await heldTurn({ steer: "finish" });
    for (const input of ["One", "Two"]) running.control(steer(responseId, input));
    await waitFor(() => running.types().filter((type) => type === "response.steer.accepted").length === 2);
    expect(running.turn.record.committed).toBe(true);
    gate.release();
    await running.ended;
    const { steering } = running.events.at(-1);
    await noticesOf(steering);
    expect(steering).toMatchObject({ outcome: "started", responseId, input: [{ content: "One" }, { content: "Two" }] });

    const successor = await run({}, { adopts: steering });
    expect(successor.attempt.socket).toBe("adopted");
    expect([successor.types()[1], successor.types().at(-1)]).toEqual(["response.created", "response.completed"]);
    expect(mock.requests.map(({ kind }) => kind)).toEqual(["create", "successor"]);
    expect(await start({}, { adopts: steering }).ended).toMatchObject({ reason: "broken" });
    steering.discard();
    expect((await run()).attempt.socket).toBe("reused");
  });

  it("caches the socket when the input waits for a tool result", async () => {
    const { gate, running, responseId, sockets } = await heldTurn({ respond: () => ({ toolCalls: [{ name: "ls" }] }) });
    running.control(steer(responseId));
    await running.until("response.steer.accepted");
    gate.release();
    await running.ended;
    const { steering } = running.events.at(-1);
    expect(await noticesOf(steering)).toMatchObject([{ type: "response.steer.pending" }]);
    expect([steering.outcome, steering.input.length, sockets.size]).toEqual(["pending", 1, 1]);
  });

  it("leaves the turn as it was when the steer is refused", async () => {
    const { gate, running, responseId } = await heldTurn({ steer: "fail" });
    running.control(steer(responseId));
    await running.until("response.steer.failed");
    gate.release();
    await running.ended;
    expect([running.turn.record.committed, running.events.at(-1).steering]).toEqual([false, undefined]);
  });

  it("delivers the refusal of a steer that crossed the terminal event, and caches the socket", async () => {
    const refusal = { type: "response.steer.failed", steer: { previous_response_id: "r1", input: "Shorter" } };
    const { steering, sockets } = await scripted(steer("r1"), [COMPLETED, JSON.stringify(refusal)]);
    expect(await noticesOf(steering)).toEqual([refusal]);
    expect([steering.outcome, steering.input, sockets.size]).toEqual(["failed", [], 1]);
  });

  it("follows a steer that is accepted after the terminal event, up to its successor's failure", async () => {
    const { steering, start } = await scripted(steer("r1"), [COMPLETED, ACCEPTED, CREATED, 1011]);
    expect(await noticesOf(steering)).toMatchObject([{ type: "response.steer.accepted" }]);
    const successor = start({}, { adopts: steering });
    expect(await successor.ended).toMatchObject({ reason: "broken" });
    expect(successor.types()).toContain("response.created");
  });

  it.each([
    ["closes", [1011]],
    ["stays silent", []],
  ])("has failed when the upstream then %s", async (_what, rest) => {
    const options = { timeouts: { firstEventMs: 200 } };
    const { steering, sockets } = await scripted(steer("r1"), [ACCEPTED, COMPLETED, ...rest], options);
    expect(await noticesOf(steering)).toEqual([]);
    expect([steering.outcome, steering.input, sockets.size]).toEqual(["failed", [], 0]);
  });

  it("closes the socket of a successor that is discarded", async () => {
    const { mock, running, responseId } = await heldTurn();
    running.control(steer(responseId));
    await running.ended;
    await noticesOf(running.events.at(-1)?.steering);
    running.events.at(-1)?.steering.discard();
    await waitFor(() => mock.openSockets.length === 0);
  });
});

describe("an inject that crosses the terminal event", () => {
  const inject = { type: "response.inject", response_id: "r1", input: [{ type: "function_call_output" }] };

  it.each(["response.inject.created", "response.inject.failed"])("gets its %s, and keeps the socket", async (type) => {
    const { steering, sockets } = await scripted(inject, [COMPLETED, JSON.stringify({ type, response_id: "r1" })]);
    expect(await noticesOf(steering)).toEqual([{ type, response_id: "r1" }]);
    expect(sockets.size).toBe(1);
  });

  it.each([
    ["closes", 1011],
    ["answers with an error", '{"type":"error","status":400}'],
  ])("has failed when the upstream %s", async (_what, reply) => {
    const { steering, sockets } = await scripted(inject, [COMPLETED, reply]);
    expect(await noticesOf(steering)).toEqual([]);
    expect([steering.outcome, sockets.size]).toEqual(["failed", 0]);
  });
});
