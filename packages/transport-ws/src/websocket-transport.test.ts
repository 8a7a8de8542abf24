import { randomBytes } from "node:crypto";
import { HEADERS, parentNotFound, TurnFailure, UPLOADED } from "@turnpike/core";
import { errors, faults, waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { useSteadyClock } from "../../../test/support/steady-clock.js";
import { COMPLETED, digest, MIB, rawUpstream, transportTo, withMock, wsUpstream } from "../test/harness.js";

describe("a turn", () => {
  it("reports the headers, the upload and the events, and notes the attempt", async () => {
    const { mock, run } = await withMock({ headers: { "x-request-id": "up_1", "x-codex-turn-state": "stale" } });
    const { events, types, attempt } = await run({}, { offersDeflate: true });
    expect(types().slice(0, 3)).toEqual([HEADERS, UPLOADED, "response.created"]);
    expect(types().at(-1)).toBe("response.completed");
    expect(events[0].headers).toHaveProperty("x-request-id", "up_1");
    expect(events[0].headers).not.toHaveProperty("x-codex-turn-state");
    expect(attempt).toMatchObject({ transport: "websocket", socket: "new", deflate: true, credentials: "first" });
    expect(mock.handshakes[0].headers["openai-beta"]).toMatch(/^responses_websockets=/);
  });

  it("does nothing until it is subscribed to, or once it is cancelled", async () => {
    const { mock, handler, start, run } = await withMock();
    const cancelled = start();
    cancelled.cancel();
    handler(cancelled.turn);
    await run();
    expect(mock.handshakes).toHaveLength(1);
  });

  it("closes the socket when it is cancelled in mid-stream", async () => {
    const { mock, a, start, sockets } = await withMock();
    a.once(faults.stall("preamble"));
    const running = start();
    await running.until("response.created");
    running.cancel();
    await waitFor(() => mock.requests[0].cancelled);
    expect(sockets.size).toBe(0);
  });

  it("passes an error frame on as its terminal event, and does not keep the socket", async () => {
    const { mock, a, run } = await withMock();
    a.once(faults.error(errors.spent()));
    expect((await run()).types().at(-1)).toBe("error");
    await waitFor(() => mock.openSockets.length === 0);
  });

  it("fails without dialling when there are no credentials or the parent is unknown", async () => {
    const { mock, account, start } = await withMock();
    const refusal = new TurnFailure({ blame: "account", phase: "admission", message: "None." });
    expect(await start({}, { account: { ...account, credentials: () => Promise.reject(refusal) } }).ended).toBe(
      refusal,
    );
    const requestFor = () => {
      throw parentNotFound("r0");
    };
    expect(await start({}, { continuation: { requestFor } }).ended).toHaveProperty(
      "code",
      "previous_response_not_found",
    );
    expect(mock.handshakes).toEqual([]);
  });

  it("stops reading while its flow is paused, without missing a pong, and then reads the rest", async () => {
    useSteadyClock();
    const { mock, a, start } = await withMock({}, { timeouts: { pingMs: 250 } });
    a.once(faults.flood(64));
    const running = start();
    running.turn.flow.pause();
    await waitFor(() => mock.requests[0]?.backpressured);
    const pausedAt = Date.now();
    await waitFor(() => Date.now() - pausedAt > 800);
    expect(running.types()).toEqual([HEADERS, UPLOADED]);
    running.turn.flow.resume();
    expect(await running.ended).toBeUndefined();
    expect(running.types().filter((type) => type.endsWith(".delta"))).toHaveLength(1024);
  });
});

describe("a socket that misbehaves", () => {
  it.each([
    ["resets", faults.reset("preamble"), { blame: "socket", reason: "broken" }],
    ["closes", faults.close("preamble"), { blame: "socket", reason: "broken", phase: "response" }],
    ["closes after output", faults.close("toolCallDone"), { blame: "socket", reason: "broken" }],
    ["masks a frame", faults.maskedFrame(), { blame: "socket", reason: "protocol" }],
    ["sends no JSON", faults.events(["nonsense"]), { blame: "upstream", reason: "protocol" }],
    ["ends with broken JSON", faults.events(['{"type":"response.completed",']), { reason: "protocol" }],
  ])("fails the turn when it %s", async (_what, fault, expected) => {
    const { a, start, sockets } = await withMock({ respond: () => ({ toolCalls: [{ name: "ls" }] }) });
    a.once(fault);
    expect(await start().ended).toMatchObject(expected);
    expect(sockets.size).toBe(0);
  });

  it("fails the turn on a binary frame", async () => {
    const { start } = transportTo(await wsUpstream((ws) => ws.send(Buffer.from(COMPLETED))));
    expect(await start().ended).toMatchObject({ blame: "socket", reason: "protocol" });
  });

  it.each([false, true])("refuses an event one byte past the limit (deflate: %s)", async (offersDeflate) => {
    let length = MIB;
    const url = await wsUpstream((ws) => ws.send(COMPLETED.padEnd(length)), true);
    const { start } = transportTo(url, { limits: { maxMessageBytes: MIB } });
    expect(await start({}, { offersDeflate }).ended).toBeUndefined();
    length++;
    expect(await start({}, { offersDeflate }).ended).toMatchObject({ blame: "upstream", reason: "protocol" });
  });

  it("fails the turn on a close frame, though TCP stays open", async () => {
    const url = await wsUpstream((ws, _message, tcp) => {
      tcp.pause();
      ws.close(1011);
    });
    expect((await transportTo(url).start().ended).message).toContain("1011");
  });
});

describe("a large request", () => {
  it.each([false, true])(
    "arrives intact at 34 MiB, and its bytes are left alone (deflate: %s)",
    async (offersDeflate) => {
      const { mock, start } = await withMock();
      const running = start({ input: `é ${randomBytes(25.5 * MIB).toString("base64")}` }, { offersDeflate });
      const expected = () => digest(running.turn.request.with({ type: "response.create" }).bytes());
      const before = expected();
      expect(await running.ended).toBeUndefined();
      expect([digest(mock.requests[0].raw), expected()]).toEqual([before, before]);
    },
  );

  it("is too large when the upstream closes with 1009", async () => {
    const running = (await withMock({ maxMessageBytes: 1000 })).start({ input: "x".repeat(2000) });
    const failure = await running.ended;
    expect(failure).toMatchObject({ blame: "route", reason: "too_large", refusedBytes: running.attempt.bodyBytes });
  });

  it.each([
    [14, "broken"],
    [16, "too_large"],
  ])("of %i MiB that meets a reset is %s", async (mebibytes, reason) => {
    const { a, start } = await withMock();
    a.once(faults.reset());
    expect(await start({ input: "x".repeat(mebibytes * MIB) }).ended).toMatchObject({ reason });
  });

  it("is not dialled for when the route is known to refuse its size", async () => {
    let dials = 0;
    const { start } = transportTo(await rawUpstream((tcp) => tcp.destroy(void dials++)));
    expect(await start({}, { refusedBytes: 10 }).ended).toMatchObject({ reason: "too_large", refusedBytes: 10 });
    expect(dials).toBe(0);
  });

  it("is not sent past the advertised size, and the socket serves the next turn", async () => {
    const { mock, start, run } = await withMock({ headers: { "x-codex-websocket-max-message-bytes": "1000" } });
    expect(await start({ input: "x".repeat(1000) }).ended).toMatchObject({ reason: "too_large", refusedBytes: 1001 });
    expect((await run()).attempt.socket).toBe("reused");
    expect(mock.requests).toHaveLength(1);
  });
});
