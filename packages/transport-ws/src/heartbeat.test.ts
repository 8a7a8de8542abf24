import { createGate, faults, waitFor } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { useSteadyClock } from "../../../test/support/steady-clock.js";
import { COMPLETED, MIB, transportTo, withMock, wsUpstream } from "../test/harness.js";

const timeouts = { pingMs: 300 };

describe("heartbeats", () => {
  it("drop an idle socket whose upstream has stopped reading", async () => {
    useSteadyClock();
    const { a, run, sockets } = await withMock({}, { timeouts });
    a.once(faults.halfOpen());
    await run();
    await waitFor(() => sockets.size === 0);
    expect((await run()).attempt.socket).toBe("new");
  });

  it.each([0, 14])("fail a turn of %i MiB on a socket that has gone deaf", async (mebibytes) => {
    useSteadyClock();
    const { a, start, run } = await withMock({}, { timeouts });
    a.once(faults.halfOpen());
    await run();
    expect(await start({ input: "x".repeat(mebibytes * MIB) }).ended).toMatchObject({
      blame: "socket",
      reason: "broken",
    });
  });

  it("take events for life, though no ping is answered", async () => {
    useSteadyClock();
    const url = await wsUpstream((ws) => {
      ws.pause();
      let left = 50;
      const timer = setInterval(() => ws.send(left-- > 0 ? '{"type":"keepalive"}' : COMPLETED), 20);
      onTestFinished(() => clearInterval(timer));
    });
    expect(await transportTo(url, { timeouts }).start().ended).toBeUndefined();
  });

  it("hold in both directions while the socket idles and while 12 MiB go up slowly", async () => {
    useSteadyClock();
    // A pong waits about 500 ms behind a paced upload, and 1,100 ms behind one that fills the kernel's buffers.
    const pings = { everyMs: 100, pongDeadlineMs: 700 };
    const { mock, run } = await withMock({ pings, readBytesPerSecond: 4 * MIB }, { timeouts: { pingMs: 500 } });
    await run();
    await waitFor(() => mock.sockets[0].pongsReceived >= 12);
    await run({ input: "x".repeat(12 * MIB) });
    expect(mock.handshakes).toHaveLength(1);
  });

  it("are not needed for a large upload to finish", async () => {
    const { run } = transportTo(await wsUpstream((ws) => ws.send(COMPLETED), false, { autoPong: false }));
    expect((await run({ input: "x".repeat(8 * MIB) })).types().at(-1)).toBe("response.completed");
  });

  it("keep every socket when the wall clock steps", async () => {
    useSteadyClock();
    const pings = { everyMs: 100, pongDeadlineMs: 5000 };
    const { a, mock, start, run, sockets } = await withMock({ pings }, { timeouts });
    await run({}, { session: "idle" });
    const gate = createGate();
    a.once(faults.hold(gate, "preamble"));
    const running = start();
    await running.until("response.created");
    vi.setSystemTime(Date.now() + 86_400_000);
    await waitFor(() => mock.sockets[1].pongsReceived >= 8);
    gate.release();
    expect(await running.ended).toBeUndefined();
    expect(sockets.size).toBe(2);
  });
});
