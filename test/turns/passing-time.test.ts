import { createGate, errors, faults, PAIRS, waitFor } from "@turnpike/testkit";
import { describe, expect, it, vi } from "vitest";
import { startGateway } from "../support/index.js";
import { accountsOf, countOf, PAIR_TITLE, SOCKET_PAIRS } from "../support/pairs.js";
import { DISTANT_TIMEOUTS, MINUTE_MS, useStillClock, whileTimePasses } from "../support/still-clock.js";

const HI = { input: "hi", store: false };
const pass = (ms) => vi.advanceTimersByTime(ms);
const transportsOf = ({ requests }) => requests.map(({ transport }) => transport);

useStillClock();

async function start(pair, { timeouts, ...options } = {}) {
  const gateway = await startGateway({ pair, timeouts: { ...DISTANT_TIMEOUTS, ...timeouts }, ...options });
  const session = (id) => gateway.connect({ headers: { "session-id": id } });
  let sessions = 0;
  const ask = async () => (await session(`new ${sessions++}`)).turn(HI);
  return { ...gateway, ask, client: await session("s") };
}

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  it("tries a disabled account again after a minute, then after two and four, and keeps it once it works", async () => {
    const { a, ask } = await start(pair, { accounts: ["a", "b"] });
    a.times(3, faults.error(errors.unauthorized()));
    await ask();
    for (const [index, minutes] of [1, 2, 4].entries()) {
      pass(minutes * MINUTE_MS - 1);
      await ask();
      expect(a.requests).toHaveLength(index + 1);
      pass(1);
      await ask();
      expect(a.requests).toHaveLength(index + 2);
    }
    expect((await ask()).text).toBe("Hello from a.");
  });

  it("prefers an account again when its cooldown ends", async () => {
    const { a, mock, ask } = await start(pair, { accounts: ["a", "b"] });
    a.once(faults.error(errors.serverError()));
    for (const ms of [19_999, 1, 0]) {
      await ask();
      pass(ms);
    }
    expect(accountsOf(mock.requests).join("")).toBe("abba");
  });

  it("waits for a rate limit of 10 s, and not for one of 11 s", async () => {
    const { a, ask, summary } = await start(pair);
    a.once(faults.error(errors.rateLimited(10)));
    expect((await whileTimePasses(ask())).text).toBe("Hello from a.");
    const [first, second] = (await summary()).attempts;
    expect(second.startedAt - first.endedAt).toBeCloseTo(10_000, -1);
    a.once(faults.error(errors.rateLimited(11)));
    expect(await ask()).toMatchObject({ status: 429, headers: { "retry-after": "11" } });
  });

  it("goes back to an account whose rate limit ends before that of the untried one", async () => {
    const { a, b, ask, summary, gateway } = await start(pair, { accounts: ["a", "b"] });
    a.once(faults.error(errors.rateLimited(9)));
    await ask();
    b.once(faults.error(errors.rateLimited(1)));
    const answer = ask();
    await waitFor(() => gateway.pool.status()[1].state === "rate_limited");
    expect((await whileTimePasses(answer)).text).toBe("Hello from b.");
    const [first, second] = (await summary(1)).attempts;
    expect(second.startedAt - first.endedAt).toSatisfy((ms) => ms >= 1000 && ms <= 1200);
  });

  it("backs off between rounds, with jitter, for 5 s a turn at most", async () => {
    const { a, ask, summary } = await start(pair, { limits: { maxSends: 50 } });
    a.always(faults.error(errors.serverError()));
    const backoffs = [];
    for (const turn of [0, 1]) {
      expect((await whileTimePasses(ask())).status).toBe(502);
      const { attempts } = await summary(turn);
      const gaps = attempts.slice(1).map(({ startedAt }, index) => startedAt - attempts[index].endedAt);
      expect(gaps[4]).toBeGreaterThanOrEqual(800);
      // Timers drop fractions of a millisecond.
      expect(gaps.reduce((sum, gap) => sum + gap)).toSatisfy((ms) => ms > 4990 && ms <= 5001);
      backoffs.push(gaps);
    }
    expect(backoffs[0]).not.toEqual(backoffs[1]);
  });

  it("moves to an untried account and repairs at once, even when the retry budget is spent", async () => {
    const { a, b, mock, client, ask, gateway } = await start(pair, { accounts: ["a", "b"] });
    gateway.pool.setPaused("b", true);
    a.always(faults.error(errors.serverError()));
    // Time stands still, so each turn that gets a retry stays in its backoff. The first to end has found none left.
    expect((await Promise.race(Array.from({ length: 40 }, ask))).status).toBe(502);
    await waitFor(() => a.requests.length === 40 && gateway.pool.status()[0].inFlight === 0);
    gateway.pool.setPaused("b", false);
    b.once(faults.error({ status: 400, code: "invalid_encrypted_content" }));
    a.set({ acceptForeignEncryptedContent: true });
    const reasoning = { type: "reasoning", id: "rs_1", summary: [], encrypted_content: b.encryptedContent };
    gateway.pool.clearCooldown("a");
    const { text } = await client.turn({ store: false, input: [reasoning, { role: "user", content: "hi" }] });
    expect([text, accountsOf(mock.requests.slice(40))]).toEqual(["Hello from b.", ["a", "b", "b"]]);
  });

  it("sends a silent turn's client keepalives, but none before response.created", async () => {
    const { a, client } = await start(pair);
    const [beforeCreated, afterCreated] = [createGate(), createGate()];
    a.once([faults.hold(beforeCreated), faults.hold(afterCreated, "preamble")]);
    const turn = client.start(HI);
    await beforeCreated.reached;
    pass(MINUTE_MS);
    beforeCreated.release();
    await turn.next("response.created");
    pass(MINUTE_MS);
    afterCreated.release();
    const result = await turn.result;
    expect(result.events[0].type).toBe("response.created");
    expect(countOf(result, "keepalive")).toBeGreaterThan(0);
  });
});

describe.each(SOCKET_PAIRS)(PAIR_TITLE, (pair) => {
  it("closes a socket after 5 idle minutes, counted from its last turn", async () => {
    const { mock, client } = await start(pair);
    for (const idleMs of [5 * MINUTE_MS - 1, 5 * MINUTE_MS - 1, 5 * MINUTE_MS]) {
      await client.turn(HI);
      pass(idleMs);
    }
    await waitFor(() => !mock.sockets[0].open);
    await client.turn(HI);
    expect(mock.requests.map(({ socket }) => socket)).toEqual([1, 1, 1, 2]);
  });

  it("starts no turn on a socket that is 55 minutes old, however busy it has been", async () => {
    const { mock, client } = await start(pair);
    for (const idleMs of [...Array(13).fill(4 * MINUTE_MS), 3 * MINUTE_MS - 1, 1]) {
      await client.turn(HI);
      pass(idleMs);
    }
    await waitFor(() => !mock.sockets[0].open);
    await client.turn(HI);
    expect(mock.requests.map(({ socket }) => socket)).toEqual([...Array(15).fill(1), 2]);
  });

  it("offers deflate again an hour after a route refused it", async () => {
    const { a, ask } = await start(pair);
    a.once(faults.refuseHandshake({ status: 400 }));
    for (const ms of [60 * MINUTE_MS - 1, 2, 0]) {
      await ask();
      pass(ms);
    }
    expect(a.handshakes.map(({ deflateOffered }) => deflateOffered)).toEqual([true, false, false, true]);
  });

  it.each([
    [undefined, "websocket"],
    ["forever", "sse"],
  ])("with sseLatch %s, stays on SSE for 10 minutes and then uses %s", async (sseLatch, afterwards) => {
    const { a, ask } = await start(pair, { pool: { sseLatch } });
    a.once(faults.refuseHandshake({ status: 404 }));
    for (const ms of [10 * MINUTE_MS - 1, 2, 0]) {
      await ask();
      pass(ms);
    }
    expect(transportsOf(a)).toEqual(["sse", "sse", afterwards]);
  });

  it("gives SSE only what a stalled upgrade has left of the deadline, and admits the turn once", async () => {
    const { a, client } = await start(pair, {
      accounts: [{ id: "a", maxConcurrent: 1 }],
      clients: [{ id: "test", key: "tp-key-for-one-request", requestsPerMinute: 1 }],
      timeouts: { connect: "15s", turn: "20s" },
    });
    a.once(faults.stallHandshake());
    a.once(faults.stall());
    const turn = client.start(HI);
    await waitFor(() => a.handshakes.length === 1);
    pass(15_000);
    await waitFor(() => a.requests.length === 1);
    pass(5000);
    expect(await turn.result).toMatchObject({ status: 504, error: { code: "turn_deadline_exceeded" } });
    expect(transportsOf(a)).toEqual(["sse"]);
  });

  it("pings the upstream with protocol pings alone, and a client's socket too", async () => {
    const { mock, client } = await start(pair, { timeouts: { ping: "10s" } });
    await client.turn(HI);
    pass(10_000);
    await waitFor(() => mock.sockets[0].pingsReceived === 1);
    if (client.socket) await waitFor(() => client.socket.pingsReceived === 1);
    await client.turn(HI);
    expect([mock.frames, mock.requests.map(({ socket }) => socket)]).toEqual([[], [1, 1]]);
  });

  it("keeps a socket whose pong waits behind an upload that is moving", async () => {
    const mock = { readBytesPerSecond: 2 ** 18, deflate: false };
    const { a, client, summary } = await start(pair, { mock, timeouts: { ping: "5s" } });
    const { text } = await whileTimePasses(client.turn({ store: false, input: "x".repeat(5 * 2 ** 20) }));
    expect([text, a.handshakes.length]).toEqual(["Hello from a.", 1]);
    expect((await summary()).durationMs).toBeGreaterThan(15_000);
  });
});
