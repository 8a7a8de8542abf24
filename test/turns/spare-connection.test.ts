import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { errors, faults, PAIRS, startConnectProxy, TEST_CA, waitFor } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { startGateway, startMock } from "../support/index.js";
import { PAIR_TITLE, SOCKET_PAIRS } from "../support/pairs.js";
import { scratchDir } from "../support/scratch.js";

const HI = { input: "hi", store: false };

/** A TCP relay in front of the mock, which shows each connection and can spoil it. */
async function startRelay(port) {
  const connections = [];
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    const connection = { near, far, bytesUp: 0, isOpen: true, onData: (chunk) => far.write(chunk) };
    connections.push(connection);
    near.on("data", (chunk) => {
      connection.bytesUp += chunk.length;
      connection.onData(chunk);
    });
    near.on("close", () => {
      connection.isOpen = false;
      far.destroy();
    });
    far.pipe(near);
    for (const socket of [near, far]) socket.on("error", () => near.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const { near } of connections) near.destroy();
    server.close();
  });
  return { connections, port: server.address().port };
}

/** Plain HTTP through a proxy, so that the relay can tell a spare by its silence. */
async function start(pair, { ids = ["a", "b"], ...options } = {}) {
  const mock = await startMock();
  const { connections, port } = await startRelay(mock.port);
  const proxy = await startConnectProxy();
  onTestFinished(() => proxy.close());
  const accounts = ids.map((id) => ({ id, baseUrl: `http://127.0.0.1:${port}/v1`, proxy: proxy.url }));
  const gateway = await startGateway({ pair, mock, accounts, ...options });
  const spares = () => connections.filter(({ bytesUp, isOpen }) => isOpen && bytesUp === 0);
  let sessions = 0;
  const ask = async () => (await gateway.connect({ headers: { "session-id": `s${sessions++}` } })).turn(HI);
  /** Leaves a turn running, so that the next one finds no free connection but the spare, and returns that. */
  const occupy = async () => {
    gateway.a.once(faults.hold(60_000, "preamble"));
    ask().catch(() => {});
    await waitFor(() => mock.requests.length === 1);
    const spare = await waitFor(() => spares()[0]);
    // Once a request has been all the way through the gateway, it has read the proxy's earlier answer too.
    await fetch(`${gateway.origin}/healthz`);
    return spare;
  };
  return { ...gateway, connections, spares, ask, occupy };
}

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  it("sends a new session's turn on a connection that was ready, and opens one more", async () => {
    const { ask, occupy, spares, connections, summary } = await start(pair);
    expect(connections).toEqual([]);
    const spare = await occupy();
    expect(await ask()).toMatchObject({ terminal: { type: "response.completed" } });
    expect(spare.bytesUp).toBeGreaterThan(0);
    expect((await summary()).attempts).toMatchObject([{ socket: "new", wasSpare: true }]);
    await waitFor(() => spares().length === 1);
    expect(connections).toHaveLength(3);
  });

  it.each([
    ["is reset", ({ near }) => near.resetAndDestroy()],
    ["is closed", ({ near }) => near.end()],
    ["gets a 408", ({ near }) => near.end("HTTP/1.1 408 Request Timeout\r\nconnection: close\r\n\r\n")],
  ])("loses nothing when the spare %s as it is used, or before", async (_, spoil) => {
    for (const isNoticed of [false, true]) {
      const { ask, occupy, gateway, summary } = await start(pair);
      const spare = await occupy();
      spare.onData = () => spoil(spare);
      if (isNoticed) {
        spoil(spare);
        await waitFor(() => !spare.isOpen);
      }
      expect(await ask()).toMatchObject({ terminal: { type: "response.completed" } });
      const { attempts } = await summary();
      expect(new Set(attempts.map(({ accountId, transport }) => `${accountId} ${transport}`))).toEqual(
        new Set([`a ${pair.upstream}`]),
      );
      if (!isNoticed) expect(attempts).toHaveLength(2);
      expect(gateway.pool.status().map(({ state }) => state)).toEqual(["ready", "ready"]);
    }
  });

  it.each([[["a"]], [["a", "b"]]])("loses no turn and cools none of %j when spares go silent", async (ids) => {
    const timeouts = { connect: "2s", firstEvent: "300ms" };
    const { ask, occupy, connections, gateway, mock, summary } = await start(pair, { ids, timeouts });
    const spare = await occupy();
    spare.onData = () => {};
    const answer = ask();
    // What drops one waiting connection drops the one that is opened in its place too.
    (await waitFor(() => connections[2])).onData = () => {};
    expect(await answer).toMatchObject({ terminal: { type: "response.completed" } });
    expect(mock.requests).toHaveLength(2);
    expect((await summary()).attempts).toMatchObject([{ wasSpare: true }, { transport: pair.upstream }]);
    expect(gateway.pool.status().map(({ state }) => state)).toEqual(ids.map(() => "ready"));
  });
});

describe.each(SOCKET_PAIRS)(PAIR_TITLE, (pair) => {
  it("replaces a cached socket and then the spare, when both have died unseen", async () => {
    const { connect, connections, spares, summary, origin } = await start(pair);
    const client = await connect({ headers: { "session-id": "one" } });
    await client.turn(HI);
    await waitFor(() => spares()[0]);
    await fetch(`${origin}/healthz`);
    for (const connection of connections) connection.onData = () => connection.near.resetAndDestroy();
    expect(await client.turn(HI)).toMatchObject({ terminal: { type: "response.completed" } });
    expect((await summary(1)).attempts).toMatchObject([
      { accountId: "a", socket: "reused" },
      { accountId: "a", wasSpare: true },
      { accountId: "a", transport: "websocket" },
    ]);
  });

  it("fails over on the spare, over TLS", async () => {
    const mock = await startMock({ tls: true });
    const caFile = join(scratchDir({ "ca.pem": TEST_CA }), "ca.pem");
    const { connect, a, summaries } = await startGateway({ pair, mock, caFile });
    const client = await connect({ headers: { "session-id": "one" } });
    await client.turn(HI);
    // The first spare may still be in its handshake.
    await waitFor(async () => {
      a.once(faults.error(errors.serverError()));
      expect(await client.turn(HI)).toMatchObject({ terminal: { type: "response.completed" } });
      return summaries.some(({ attempts }) => attempts[1]?.wasSpare);
    });
  });
});

it("waits for a slow model on a spare that has shown itself alive", async () => {
  const pair = { client: "sse", upstream: "websocket" };
  const { a, ask, occupy, summary } = await start(pair, { ids: ["a"], timeouts: { firstEvent: "50ms" } });
  await occupy();
  a.once(faults.hold(300));
  expect(await ask()).toMatchObject({ terminal: { type: "response.completed" } });
  expect((await summary()).attempts).toMatchObject([{ wasSpare: true }]);
});

it("sends at most once more to a model that is slow to send its HTTP headers", async () => {
  const pair = { client: "sse", upstream: "sse" };
  const { a, ask, occupy, summary } = await start(pair, { ids: ["a"], timeouts: { firstEvent: "50ms" } });
  await occupy();
  a.always(faults.hold(300));
  expect(await ask()).toMatchObject({ terminal: { type: "response.completed" } });
  expect((await summary()).attempts.length).toBeLessThanOrEqual(2);
});

describe("the spare's life", () => {
  function useFakeClock() {
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "performance"] });
    onTestFinished(() => vi.useRealTimers());
  }
  const pair = { client: "sse", upstream: "sse" };

  it("ends when the gateway is idle, and begins again with the next turn", async () => {
    useFakeClock();
    const { ask, spares, summary, close } = await start(pair);
    await ask();
    await summary();
    await waitFor(() => spares().length === 1);
    vi.advanceTimersByTime(35_000);
    await waitFor(() => spares().length === 0);
    await ask();
    await waitFor(() => spares().length === 1);
    await close();
    await waitFor(() => spares().length === 0);
  });

  it("is renewed for as long as a turn runs", async () => {
    useFakeClock();
    const { occupy, spares } = await start(pair);
    const first = await occupy();
    vi.advanceTimersByTime(35_000);
    await waitFor(() => !first.isOpen && spares().length === 1);
  });
});
