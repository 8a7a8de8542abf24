import { refusal } from "@turnpike/core";
import { errors, faults, PAIRS, userMessage, waitFor } from "@turnpike/testkit";
import { retry } from "rxjs";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { accountsOf, endingsOf, PAIR_TITLE, SOCKET_PAIRS } from "../support/pairs.js";
import { DISTANT_TIMEOUTS, useStillClock, whileTimePasses } from "../support/still-clock.js";

const HI = { input: "hi", store: false };
const socketsOf = ({ requests }) => requests.map(({ socket }) => socket);

useStillClock();

async function start(pair, options = {}) {
  const gateway = await startGateway({ accounts: ["a", "b"], pair, timeouts: DISTANT_TIMEOUTS, ...options });
  const client = await gateway.connect({ headers: { "session-id": "s", originator: "codex_exec" } });
  return { ...gateway, client, status: () => gateway.gateway.pool.status() };
}

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  it("shows nothing of a failed attempt's headers or out-of-band events, and still reads its quota", async () => {
    const { a, client, status } = await start(pair);
    const marks = (used_percent) => [
      faults.headers({ "x-codex-turn-state": "mark-in-header" }),
      faults.events([
        { type: "response.metadata", metadata: "mark-in-event" },
        { type: "codex.rate_limits", rate_limits: { primary: { used_percent } } },
      ]),
    ];
    a.once(marks(42));
    const served = JSON.stringify(await client.turn(HI));
    for (const mark of ["mark-in-header", "mark-in-event"]) expect(served).toContain(mark);

    a.always([...marks(43), faults.close("preamble")]);
    const result = await client.turn(HI);
    expect(result.text).toBe("Hello from b.");
    expect(JSON.stringify(result)).not.toContain("mark-in");
    expect(status()[0].quota).toMatchObject([{ usedPercent: 43 }]);
  });

  it("passes on one terminal event of an upstream that sends more", async () => {
    const { a, client } = await start(pair);
    const ending = (type) => ({ type, response: { id: "resp_1", output: [] } });
    a.once(faults.events(["response.completed", "response.failed", "response.completed"].map(ending), "firstDelta"));
    const result = await client.turn(HI);
    expect(endingsOf(result)).toEqual(["response.completed"]);
    const next = await client.turn(HI);
    expect([endingsOf(next), next.text]).toEqual([["response.completed"], "Hello from a."]);
  });

  it("fills a terminal event that has no output field", async () => {
    const { a, client } = await start(pair);
    const ending = { type: "response.completed", response: { id: "resp_1" } };
    a.once([faults.answer({ toolCalls: [{ name: "ls" }] }), faults.events([ending], "toolCallDone")]);
    const { terminal } = await client.turn(HI);
    expect(terminal.response).toMatchObject({ id: "resp_1", output: [{ type: "function_call", name: "ls" }] });
  });

  it.each([
    ["policies", 403, 1],
    ["policies", 429, 8],
    ["accountPolicies", 403, 1],
    ["accountPolicies", 429, 8],
  ])("stops a bare retry() in %s on a %i after %i tries", async (place, status, tries) => {
    let refusals = 0;
    const retries = (next) => (turn) => next(turn).pipe(retry(1000));
    const refuses = () => () => {
      refusals++;
      throw refusal(status, "not_today", "No.");
    };
    const { client } = await start(pair, { [place]: [retries, refuses] });
    expect([(await client.turn(HI)).error.code, refusals]).toEqual(["not_today", tries]);
  });

  it("counts redials, fallbacks and repairs among a turn's 8 sends", async () => {
    const { a, b, mock, client } = await start(pair);
    a.always(faults.refuseHandshake({ status: 400 }));
    a.times(8, faults.error(errors.serverError()));
    b.always(faults.error(errors.serverError()));
    const reasoning = { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "x" };
    const turn = client.turn({ store: false, input: [reasoning, userMessage("hi")] });
    expect((await whileTimePasses(turn)).status).toBe(502);
    expect(accountsOf(mock.requests).slice(0, 3)).toEqual(["a", "a", "b"]);
    expect(a.handshakes.length + mock.requests.length).toBe(8);
  });
});

it.each(["websocket", "sse"])("streams from a %s upstream for a client that asked for plain JSON", async (upstream) => {
  const { a, connect } = await startGateway({ pair: { client: "json", upstream } });
  expect((await (await connect()).turn({ ...HI, stream: false })).text).toBe("Hello from a.");
  const [{ transport, body }] = a.requests;
  expect([transport, body.stream]).toEqual([upstream, upstream === "sse" ? true : undefined]);
});

describe.each(SOCKET_PAIRS)(PAIR_TITLE, (pair) => {
  it.each([
    ["an error after output", faults.error(errors.serverError(), { after: "firstDelta" })],
    ["the client's own error", faults.error(errors.contextTooLong())],
  ])("closes a socket whose turn ended in %s", async (_name, fault) => {
    const { a, mock, client } = await start(pair, { accounts: ["a"] });
    a.once(fault);
    await client.turn(HI);
    await waitFor(() => !mock.sockets[0].open);
    await client.turn(HI);
    expect(socketsOf(mock)).toEqual([1, 2]);
  });

  it("keeps a session's socket on each account", async () => {
    const { mock, client, gateway } = await start(pair);
    for (const paused of ["b", "a", "b", "a"]) {
      gateway.pool.setPaused(paused, true);
      await client.turn(HI);
      gateway.pool.setPaused(paused, false);
    }
    expect(socketsOf(mock)).toEqual([1, 2, 1, 2]);
  });

  it.runIf(pair.client === "websocket")("keeps a socket for each lane", async () => {
    const { mock, client } = await start(pair);
    for (const stream_id of ["x", "y", "x", "y"]) await client.turn({ ...HI, stream_id });
    expect(socketsOf(mock)).toEqual([1, 2, 1, 2]);
  });

  it("closes the socket that has been idle longest when there are too many", async () => {
    const { mock, connect } = await start(pair, { limits: { maxSockets: 2 } });
    for (const id of ["one", "two", "one", "three", "one", "two"])
      await (await connect({ headers: { "session-id": id } })).turn(HI);
    expect(socketsOf(mock)).toEqual([1, 2, 1, 3, 1, 4]);
    await waitFor(() => mock.openSockets.length === 2);
  });

  it("holds a fresh socket's break against the account, and latches nothing", async () => {
    const { a, mock, client, status } = await start(pair);
    a.once(faults.reset());
    await client.turn(HI);
    await client.turn(HI);
    expect(status().map(({ state }) => state)).toEqual(["cooling", "ready"]);
    expect(socketsOf(mock)).toEqual([1, 2, 2]);
  });
});
