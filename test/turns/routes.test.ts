import dns from "node:dns";
import { errors, faults, PAIRS, startConnectProxy } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { startGateway, startMock } from "../support/index.js";
import { PAIR_TITLE, SOCKET_PAIRS } from "../support/pairs.js";
import { DISTANT_TIMEOUTS, useStillClock, whileTimePasses } from "../support/still-clock.js";

const HI = { input: "hi", store: false };
const UNREACHABLE = { status: 503, error: { code: "upstream_unreachable" }, headers: { "retry-after": "1" } };

useStillClock();

async function startProxy(options) {
  const proxy = await startConnectProxy(options);
  onTestFinished(() => proxy.close());
  return proxy;
}

async function start(pair, options) {
  const gateway = await startGateway({ pair, timeouts: DISTANT_TIMEOUTS, ...options });
  const ask = async () => whileTimePasses((await gateway.connect()).turn(HI));
  return { ...gateway, ask, pool: gateway.gateway.pool };
}

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  it("blames the route for a name that does not resolve: 503, no cooldown and no latch", async () => {
    let resolves = false;
    const { lookup } = dns;
    const spy = vi.spyOn(dns, "lookup").mockImplementation((name, options, answer) => {
      if (resolves || name !== "localhost") lookup("127.0.0.1", options, answer);
      else process.nextTick(answer, Object.assign(new Error("No such name."), { code: "ENOTFOUND" }));
    });
    onTestFinished(() => spy.mockRestore());
    const mock = await startMock();
    const accounts = [{ id: "a", baseUrl: `http://localhost:${mock.port}/v1` }];
    const { ask, pool } = await start(pair, { mock, accounts, limits: { maxSends: 2 } });
    expect(await ask()).toMatchObject(UNREACHABLE);
    expect(pool.status()[0].state).toBe("ready");
    resolves = true;
    await ask();
    expect(mock.requests.map(({ transport }) => transport)).toEqual([pair.upstream]);
  });

  it("blames the route for a proxy's 407, and neither redials without deflate nor falls back", async () => {
    const proxy = await startProxy({ auth: "user:password" });
    const { mock, ask, pool, summary } = await start(pair, {
      accounts: [{ id: "a", proxy: proxy.url }, "b"],
      limits: { maxSends: 2 },
    });
    pool.setPaused("b", true);
    expect(await ask()).toMatchObject(UNREACHABLE);
    expect(pool.status()[0].state).toBe("ready");
    pool.setPaused("b", false);
    expect((await ask()).text).toBe("Hello from b.");
    expect((await summary(1)).attempts).toMatchObject([
      { accountId: "a", transport: pair.upstream, failure: { blame: "route" } },
      { accountId: "b", transport: pair.upstream },
    ]);
    // Three tries, and one for a spare connection.
    expect([proxy.tunnels.map(({ status }) => status), mock.requests.length]).toEqual([[407, 407, 407, 407], 1]);
  });
});

describe.each(SOCKET_PAIRS)(PAIR_TITLE, (pair) => {
  it("latches every account with the same base URL and proxy, and none with another proxy", async () => {
    const proxy = await startProxy();
    const { a, mock, ask, pool } = await start(pair, { accounts: ["a", "b", { id: "c", proxy: proxy.url }] });
    a.once(faults.refuseHandshake({ status: 404 }));
    for (const id of ["a", "b", "c"]) {
      await ask();
      pool.setPaused(id, true);
    }
    const legs = mock.requests.map(({ account, transport }) => `${account} ${transport}`);
    expect(legs).toEqual(["a sse", "b sse", "c websocket"]);
  });

  it("goes on offering deflate on a route where leaving it out did not help", async () => {
    const { a, ask } = await start(pair);
    a.times(2, faults.refuseHandshake({ status: 400 }));
    // A failure over SSE too, so that the route is not latched.
    a.once(faults.error(errors.contextTooLong()));
    await ask();
    await ask();
    expect(a.handshakes.map(({ deflateOffered }) => deflateOffered)).toEqual([true, false, true]);
  });
});
