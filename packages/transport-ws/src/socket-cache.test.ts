import { Agent } from "node:https";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { createNetwork } from "@turnpike/accounts";
import { Flow, parentNotFound } from "@turnpike/core";
import { createGate, faults, TEST_CA, waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { useSteadyClock } from "../../../test/support/steady-clock.js";
import { withMock } from "../test/harness.js";

describe("SocketCache", () => {
  it("reuses a session's socket, and tells the turn what that socket last finished", async () => {
    const { mock, a, run } = await withMock();
    const seen = [];
    const requestFor = (request, peer) => {
      seen.push(peer.lastResponseId);
      return request;
    };
    a.once(faults.answer({ incomplete: "max_output_tokens" }));
    for (let turn = 0; turn < 3; turn++) await run({}, { continuation: { requestFor } });
    expect(seen).toEqual([undefined, mock.requests[0].responseId, mock.requests[1].responseId]);
    expect(mock.handshakes).toHaveLength(1);
  });

  it("has the socket back, and reading, when the terminal event arrives", async () => {
    const { start, sockets } = await withMock({ respond: () => ({ text: "Hi", eventsPerWrite: 100 }) });
    const flow = new Flow();
    const [size, next] = await new Promise((resolve) =>
      start({}, { flow }, (event) => {
        if (event.type === "response.output_item.done") flow.pause();
        if (event.kind === "terminal") resolve([sockets.size, start()]);
      }),
    );
    expect([size, await next.ended, next.attempt.socket]).toEqual([1, undefined, "reused"]);
  });

  it("keeps apart clients, sessions, threads, lanes and accounts", async () => {
    const { account, run, sockets } = await withMock();
    const others = [{ client: { id: "d" } }, { session: "t" }, { headers: { "thread-id": "t" } }, { lane: "x" }];
    for (const changes of [{}, ...others, { account: { ...account, id: "b" } }]) await run({}, changes);
    expect(sockets.size).toBe(6);
  });

  it("replaces a socket that was dialled with other credentials or on another route", async () => {
    const { mock, account, run } = await withMock();
    const renewed = {
      ...account,
      credentials: async () => ({ ...(await account.credentials()), fingerprint: "next" }),
    };
    const moved = { ...renewed, route: { ...account.route, key: "elsewhere" } };
    const used = [];
    for (const each of [account, renewed, moved, moved]) used.push((await run({}, { account: each })).attempt.socket);
    expect(used).toEqual(["new", "new", "new", "reused"]);
    await waitFor(() => mock.openSockets.length === 1);
  });

  it("gives a turn a one-off socket while the entry is busy", async () => {
    const { mock, a, start, run } = await withMock();
    const gate = createGate();
    a.once(faults.hold(gate));
    const first = start();
    await gate.reached;
    await run();
    await waitFor(() => !mock.sockets[1].open);
    gate.release();
    await first.ended;
    await run();
    expect(mock.requests.map(({ socket }) => socket)).toEqual([1, 2, 1]);
  });

  it("keeps the socket when the turn cannot make its body", async () => {
    const { start, run } = await withMock();
    await run();
    const requestFor = () => {
      throw parentNotFound("r0");
    };
    expect(await start({}, { continuation: { requestFor } }).ended).toMatchObject({ blame: "client" });
    expect((await run()).attempt.socket).toBe("reused");
  });

  it("closes a socket that speaks out of turn, out-of-band events aside", async () => {
    useSteadyClock();
    const { mock, run, sockets } = await withMock({}, { timeouts: { pingMs: 250 } });
    await run();
    const [socket] = mock.sockets;
    socket.send({ type: "codex.rate_limits" });
    const pings = socket.pingsReceived;
    await waitFor(() => socket.pingsReceived > pings + 1);
    expect(sockets.size).toBe(1);
    socket.send({ type: "response.output_text.delta", delta: "late" });
    await waitFor(() => !socket.open);
    expect(sockets.size).toBe(0);
  });

  it.each([{ idleMs: 50 }, { maxAgeMs: 50 }, { maxSockets: 0 }])("closes a socket at its limit %o", async (cache) => {
    const { mock, run, sockets } = await withMock({}, { cache });
    await run();
    expect(await waitFor(() => mock.sockets[0].closeCode)).toBe(1000);
    expect(sockets.size).toBe(0);
  });

  it("makes room by closing the socket that has been idle longest", async () => {
    const { mock, run } = await withMock({}, { cache: { maxSockets: 2 } });
    for (const session of ["x", "y", "x", "z"]) await run({}, { session });
    await waitFor(() => mock.openSockets.length === 2);
    expect(mock.openSockets.map(({ number }) => number)).toEqual([1, 3]);
  });

  it("lets a running turn finish when it is closed, and then keeps nothing", async () => {
    const { mock, start, run, sockets } = await withMock();
    await run({}, { session: "idle" });
    const running = start();
    sockets.close();
    expect(await running.ended).toBeUndefined();
    await waitFor(() => mock.openSockets.length === 0);
  });

  it.each([
    ["Node's", () => new Agent({ ca: TEST_CA })],
    ["the gateway's", (route) => createNetwork({ connectTimeoutMs: 5000 }).agentFor({ ...route, ca: TEST_CA })],
  ])("holds neither the process nor a finished turn's bytes, on %s agent", async (_whose, agentFor) => {
    setFlagsFromString("--expose-gc");
    const collectGarbage = runInNewContext("gc");
    const { run, sockets } = await withMock({ tls: true }, { agentFor });
    const held = await run({ input: "x".repeat(100_000) }, { offersDeflate: true }).then(({ turn, events }) =>
      [turn, turn.request.bytes().buffer, events.at(-1).bytes].map((value) => new WeakRef(value)),
    );
    await waitFor(() => {
      collectGarbage();
      return held.every((reference) => !reference.deref());
    });
    expect(sockets.size).toBe(1);
    const liveConnections = () => process.getActiveResourcesInfo().filter((kind) => kind === "TCPSocketWrap");
    await waitFor(() => liveConnections().length === 1); // The mock's end.
  });
});
