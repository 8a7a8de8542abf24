import { once } from "node:events";
import { Agent } from "node:https";
import { createServer } from "node:net";
import { createNetwork } from "@turnpike/accounts";
import { faults, startConnectProxy, TEST_CA, waitFor } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished } from "vitest";
import { useSteadyClock } from "../../../test/support/steady-clock.js";
import { rawUpstream, transportTo, withMock } from "../test/harness.js";

const UNREACHABLE = { blame: "route", reason: "unreachable", phase: "connect" };
const BLOCKED = { blame: "route", reason: "upgrade_blocked", phase: "handshake" };

describe("dialling", () => {
  it.each([false, true])("offers deflate only when the turn does (%s)", async (offersDeflate) => {
    const { mock, run } = await withMock({ deflate: false });
    expect((await run({}, { offersDeflate })).attempt.deflate).toBe(false);
    expect(mock.handshakes[0].deflateOffered).toBe(offersDeflate);
  });

  it.each([
    ["a 401", faults.refuseHandshake({ status: 401 }), { blame: "account", reason: "unauthorized" }],
    ["a 426", faults.refuseHandshake({ status: 426 }), { ...BLOCKED, status: 426 }],
    [
      "a code in the body",
      faults.refuseHandshake({ status: 403, code: "account_deactivated" }),
      { reason: "deactivated" },
    ],
    ["a redirect", faults.refuseHandshake({ status: 307, headers: { location: "/v1/responses" } }), BLOCKED],
    ["a reset", faults.resetHandshake(), BLOCKED],
    ["a stall", faults.stallHandshake(), BLOCKED],
    ["a bad extension", faults.badExtension(), { blame: "route", reason: "extension_refused", phase: "handshake" }],
  ])("classifies %s, after one handshake", async (_what, fault, expected) => {
    useSteadyClock();
    const agentFor = () => new Agent({ ca: TEST_CA });
    const { mock, a, start } = await withMock({ tls: true }, { agentFor, timeouts: { connectMs: 1000 } });
    a.once(fault);
    const { ended, attempt } = start({}, { offersDeflate: true });
    expect(await ended).toMatchObject(expected);
    expect(attempt).toMatchObject({ transport: "websocket", socket: "new", deflate: true });
    expect(mock.handshakes).toHaveLength(1);
  });

  it("does not wait for the end of an endless refusal", async () => {
    const url = await rawUpstream((tcp) => tcp.write(`HTTP/1.1 429 No\r\n\r\n${"x".repeat(100_000)}`));
    const { start } = transportTo(url, { timeouts: { connectMs: 60_000 } });
    expect(await start().ended).toMatchObject({ reason: "rate_limited" });
  });

  it("blames the route for an untrusted certificate and for a refused connection", async () => {
    const { mock, start } = await withMock({ tls: true });
    expect(await start().ended).toMatchObject(UNREACHABLE);
    await mock.close();
    expect(await start().ended).toMatchObject(UNREACHABLE);
  });

  it("blames the route when TLS never comes up", async () => {
    const server = createServer((tcp) => tcp.on("error", () => {}).resume());
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const { start } = transportTo(`https://127.0.0.1:${server.address().port}`, { timeouts: { connectMs: 100 } });
    expect(await start().ended).toMatchObject(UNREACHABLE);
  });

  it("goes through a proxy, and blames the route when that refuses or is down", async () => {
    const proxy = await startConnectProxy({ auth: "me:secret" });
    onTestFinished(() => proxy.close());
    const { agentFor } = createNetwork({ connectTimeoutMs: 5000 });
    const { mock, a, account, start, run } = await withMock({ tls: true }, { agentFor });
    const via = (url) => ({ account: { ...account, route: { ...account.route, proxy: url, ca: TEST_CA } } });
    const signedIn = via(proxy.url.replace("//", "//me:secret@"));
    expect(await start({}, via(proxy.url)).ended).toMatchObject(UNREACHABLE);
    a.once(faults.resetHandshake());
    expect(await start({}, signedIn).ended).toMatchObject(BLOCKED);
    await run({}, signedIn);
    await proxy.close();
    expect(await start({}, { ...signedIn, session: "other" }).ended).toMatchObject(UNREACHABLE);
    expect(mock.handshakes).toHaveLength(2);
  });

  it("drops the connection when the turn is cancelled during the upgrade", async () => {
    const connections = [];
    const running = transportTo(await rawUpstream((tcp) => connections.push(tcp.resume()))).start();
    const tcp = await waitFor(() => connections[0]);
    running.cancel();
    await waitFor(() => tcp.readableEnded || tcp.destroyed);
    expect(running.events).toEqual([]);
  });
});
