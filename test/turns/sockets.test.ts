import { createGate, errors, faults, transcript, userMessage, waitFor } from "@turnpike/testkit";
import { describe, expect, it, vi } from "vitest";
import { startGateway } from "../support/index.js";
import { accountsOf, PAIR_TITLE, SOCKET_PAIRS } from "../support/pairs.js";
import { useSteadyClock } from "../support/steady-clock.js";

const HI = { input: "hi", store: false };
const legsOf = ({ requests }) => requests.map(({ account, transport }) => `${account} ${transport}`);

describe.each(SOCKET_PAIRS)(PAIR_TITLE, (pair) => {
  const start = async (options = {}) => {
    const gateway = await startGateway({ accounts: ["a", "b"], pair, ...options });
    const session = (id, headers = {}) => gateway.connect({ headers: { "session-id": id, ...headers } });
    const states = () => gateway.gateway.pool.status().map(({ state }) => state);
    return { ...gateway, session, states, client: await session("s") };
  };

  describe("deflate", () => {
    it("is offered with the beta header, and an answer without it just works", async () => {
      const { a, client } = await start({ mock: { deflate: false } });
      expect((await client.turn(HI)).text).toBe("Hello from a.");
      expect(a.handshakes).toMatchObject([
        { deflateOffered: true, deflateAgreed: false, headers: { "openai-beta": "responses_websockets=2026-02-06" } },
      ]);
    });

    it.each([
      ["a 400", faults.refuseHandshake({ status: 400 })],
      ["a 426", faults.refuseHandshake({ status: 426 })],
      ["a bad extension", faults.badExtension()],
    ])("is dropped for one redial after %s, and the route remembers", async (_name, fault) => {
      const { a, mock, client, session } = await start();
      a.always(fault, ({ deflateOffered }) => deflateOffered);
      await client.turn(HI);
      await (await session("other")).turn(HI);
      expect(mock.handshakes.map(({ deflateOffered }) => deflateOffered)).toEqual([true, false, false]);
      expect(legsOf(mock)).toEqual(["a websocket", "a websocket"]);
    });

    it("gets two handshakes and no more from an upstream that refuses both", async () => {
      const { a, mock, client } = await start();
      a.always(faults.refuseHandshake({ status: 400 }));
      await client.turn(HI);
      expect([mock.handshakes.length, legsOf(mock)]).toEqual([2, ["a sse"]]);
    });

    it.each([
      [errors.unauthorized(), "b websocket"],
      [errors.rateLimited(60), "b websocket"],
      [{ status: 403, code: "account_suspended" }, "b websocket"],
      [{ status: 502 }, "a sse"],
    ])("gets no redial after %j", async (refusal, leg) => {
      const { a, mock, client } = await start();
      a.always(faults.refuseHandshake(refusal));
      await client.turn(HI);
      expect([a.handshakes.length, legsOf(mock)]).toEqual([1, [leg]]);
    });
  });

  describe("the socket cache", () => {
    it("serves three turns of a session on one socket, and another session or thread on its own", async () => {
      const { mock, client, session } = await start();
      for (const input of ["one", "two", "three"]) await client.turn({ input });
      await (await session("other")).turn(HI);
      await (await session("s", { "thread-id": "child" })).turn(HI);
      expect(mock.requests.map(({ socket }) => socket)).toEqual([1, 1, 1, 2, 3]);
    });

    it("knows a session by its prompt_cache_key, within one client", async () => {
      const clients = ["one", "two"].map((id) => ({ id, key: `tp-key-of-client-${id}` }));
      const { mock, connect } = await start({ clients });
      for (const { key } of [clients[0], clients[0], clients[1]])
        await (await connect({ key })).turn({ ...HI, prompt_cache_key: "k" });
      expect(mock.requests.map(({ socket }) => socket)).toEqual([1, 1, 2]);
    });

    it("gives a turn a one-off socket while the session's own is busy", async () => {
      const { a, mock, client, session } = await start();
      const gate = createGate();
      a.once(faults.hold(gate));
      const slow = client.start(HI);
      await gate.reached;
      await (await session("s")).turn(HI);
      gate.release();
      await slow.result;
      await waitFor(() => !mock.sockets[1].open);
      await client.turn(HI);
      expect(mock.requests.map(({ socket }) => socket)).toEqual([1, 2, 1]);
    });

    it("does not reuse a socket that was dialled with other credentials", async () => {
      const { a, mock, client, reload } = await start();
      await client.turn(HI);
      await reload({ accounts: [{ id: "a", apiKey: a.rotateKey() }] });
      await client.turn(HI);
      expect(mock.requests.map(({ socket }) => socket)).toEqual([1, 2]);
    });

    it("closes a socket that speaks out of turn, and keeps one that only reports its quota", async () => {
      const { mock, client } = await start();
      await client.turn(HI);
      mock.sockets[0].send({ type: "codex.rate_limits" });
      await client.turn(HI);
      mock.sockets[0].send({ type: "response.output_text.delta", delta: "stray" });
      await waitFor(() => !mock.sockets[0].open);
      expect((await client.turn(HI)).text).toBe("Hello from a.");
      expect(mock.requests.map(({ socket }) => socket)).toEqual([1, 1, 2]);
    });

    it.each([
      ["resets", faults.reset()],
      ["reports its age limit", faults.error(errors.socketTooOld())],
      ["fails with a 500", faults.error(errors.serverError())],
    ])("replaces a reused socket that %s, on the same account and at no penalty", async (_name, fault) => {
      const { a, mock, client, states } = await start();
      await client.turn(HI);
      a.once(fault);
      expect((await client.turn(HI)).text).toBe("Hello from a.");
      expect(mock.requests.map(({ socket }) => socket)).toEqual([1, 1, 2]);
      expect(states()).toEqual(["ready", "ready"]);
    });

    it("replaces it only once", async () => {
      const { a, mock, client } = await start();
      await client.turn(HI);
      a.always(faults.reset());
      await client.turn(HI);
      expect(accountsOf(mock.requests)).toEqual(["a", "a", "a", "b"]);
    });

    it("refuses a masked frame", async () => {
      const { a, client } = await start();
      a.once(faults.maskedFrame());
      expect((await client.turn(HI)).text).toBe("Hello from b.");
    });
  });

  describe("heartbeats", () => {
    it("ends a half-open socket by its late pong, long before the first-event timeout", async () => {
      useSteadyClock();
      const { a, client, summary } = await start({ timeouts: { ping: "500ms", firstEvent: "10m" } });
      a.once(faults.halfOpen());
      const first = await client.turn(HI);
      await client.turn({ store: false, input: "more", previous_response_id: first.responseId });
      expect(a.requests.at(-1)).toMatchObject({ socket: 2, outcome: "completed" });
      expect(transcript(a.requests.at(-1).context)).toEqual(["user: hi", "assistant: Hello from a.", "user: more"]);
      expect((await summary(1)).accountId).toBe("a");
    });

    it("answers pings when idle and between the fragments of a slow upload", async () => {
      useSteadyClock();
      const mock = { pings: { everyMs: 100, pongDeadlineMs: 700 }, readBytesPerSecond: 4 * 2 ** 20, deflate: false };
      const { a, client } = await start({ mock });
      await client.turn(HI);
      await waitFor(() => a.sockets[0].pongsReceived >= 12);
      expect((await client.turn({ store: false, input: [userMessage("x".repeat(12 * 2 ** 20))] })).text).toBe(
        "Hello from a.",
      );
      expect(a.handshakes).toHaveLength(1);
    });
  });

  describe("falling back to SSE", () => {
    it.each([
      ["refused", faults.refuseHandshake({ status: 403, body: "<html>No</html>" })],
      ["reset", faults.resetHandshake()],
      ["stalled", faults.stallHandshake()],
    ])("costs one handshake for a %s upgrade, not one a turn", async (_name, fault) => {
      useSteadyClock();
      const { a, mock, session, states } = await start({ timeouts: { connect: "1s" } });
      a.always(fault);
      for (const id of ["one", "two", "three"]) await (await session(id)).turn(HI);
      expect([mock.handshakes.length, legsOf(mock)]).toEqual([1, ["a sse", "a sse", "a sse"]]);
      expect(states()).toEqual(["ready", "ready"]);
    });

    it("latches a route that is set to latch forever", async () => {
      const { a, mock, client } = await start({ pool: { sseLatch: "forever" } });
      a.once(faults.refuseHandshake({ status: 404 }));
      await client.turn(HI);
      await client.turn(HI);
      expect([a.handshakes.length, legsOf(mock)]).toEqual([1, ["a sse", "a sse"]]);
    });

    it("latches only the route, only after a success, and only for a time", async () => {
      useSteadyClock();
      const accounts = ["a", { id: "b", mock: { route: "other" } }];
      const { a, mock, client, session, gateway } = await start({ accounts, pool: { sseLatch: "1s" } });
      a.times(2, faults.refuseHandshake({ status: 404 }));
      a.once(faults.error(errors.contextTooLong()));
      await client.turn(HI);
      await client.turn(HI);
      expect(a.handshakes).toHaveLength(2);
      gateway.pool.setPaused("a", true);
      await (await session("elsewhere")).turn(HI);
      gateway.pool.setPaused("a", false);
      vi.advanceTimersByTime(1001);
      await client.turn(HI);
      expect(legsOf(mock)).toEqual(["a sse", "a sse", "b websocket", "a websocket"]);
    });

    it.each([
      [
        ["a", "b"],
        ["a websocket", "b websocket", "a sse"],
      ],
      [
        ["a", "b", "c", "d"],
        ["a websocket", "b websocket", "c websocket", "d sse"],
      ],
    ])("uses SSE once fresh sockets have broken on all of %j, or on three", async (accounts, legs) => {
      const { mock, client, session } = await start({ accounts });
      for (const id of accounts) mock.account(id).always(faults.reset(), ({ transport }) => transport === "websocket");
      await client.turn(HI);
      expect(legsOf(mock)).toEqual(legs);
      await (await session("next")).turn(HI);
      expect(mock.requests.slice(legs.length).map(({ transport }) => transport)).toEqual(["sse"]);
    });

    it("sends a message that gets close 1009 over SSE, remembers the size, and goes back to a socket", async () => {
      const { mock, client, states } = await start({ mock: { maxMessageBytes: 100_000 } });
      const large = { store: false, input: "x".repeat(200_000) };
      for (const body of [large, HI, large, HI]) expect((await client.turn(body)).text).toBe("Hello from a.");
      expect(legsOf(mock)).toEqual(["a websocket", "a sse", "a websocket", "a sse", "a websocket"]);
      expect([mock.handshakes.length, states()[0]]).toEqual([2, "ready"]);
    });

    it("bounds a stalled handshake by the turn's deadline", async () => {
      const { a, mock, client } = await start({ timeouts: { turn: "500ms" } });
      a.always(faults.stallHandshake());
      expect(await client.turn(HI)).toMatchObject({ status: 504, error: { code: "turn_deadline_exceeded" } });
      expect(mock.requests).toEqual([]);
    });
  });
});

it("follows the client's transport on auto", async () => {
  const { mock, connect } = await startGateway();
  for (const via of ["websocket", "sse", "json"]) await (await connect({ via })).turn(HI);
  expect(legsOf(mock)).toEqual(["a websocket", "a sse", "a sse"]);
});
