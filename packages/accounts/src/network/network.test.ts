import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer, Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { createServer as createTlsServer } from "node:tls";
import { startConnectProxy, startMockUpstream, TEST_CA } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import WebSocket from "ws";
import { TEST_CERTIFICATE, TEST_KEY } from "../../../testkit/src/mock/certificate.js";
import { createAccount, createNetwork } from "../index.js";

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** Makes each kind of call: a token refresh with a usage poll, an HTTP call and a WebSocket. */
async function callsThrough(settings, { tls = true, connectTimeoutMs = 15_000 } = {}) {
  const mock = await startMockUpstream({ tls, flavor: "codex" });
  const directory = mkdtempSync(join(tmpdir(), "turnpike-network-"));
  const network = createNetwork({ connectTimeoutMs });
  onTestFinished(async () => {
    await Promise.all([network.close(), mock.close()]);
    rmSync(directory, { recursive: true });
  });
  const a = mock.account("a");
  const [authFile, caFile] = [join(directory, "auth.json"), join(directory, "ca.pem")];
  writeFileSync(authFile, JSON.stringify(a.authFile({ expiresInSeconds: -1 })));
  writeFileSync(caFile, `\uFEFF${TEST_CA.replaceAll("\n", "\r\n")}`);
  const { route, pollQuota } = createAccount(
    { id: "a", kind: "codex", baseUrl: a.baseUrl, tokenUrl: mock.tokenUrl, authFile, caFile, ...settings },
    { network, env: {}, logger: { info() {}, warn() {}, error() {} } },
  );
  const headers = { authorization: `Bearer ${a.apiKey}`, "chatgpt-account-id": a.chatgptAccountId };
  const models = { origin: mock.origin, path: "/backend-api/codex/models", method: "GET", headers };
  const results = await Promise.allSettled([
    pollQuota(new AbortController().signal),
    network.dispatcherFor(route).request(models),
    once(new WebSocket(`${route.baseUrl}/responses`, { agent: network.agentFor(route), headers }), "open"),
  ]);
  return {
    errors: results.flatMap(({ reason }) => (reason ? (reason.cause ?? reason).code : [])),
    seen: [...mock.calls.map(({ kind }) => kind).sort(), ...mock.handshakes.map(({ status }) => status)],
  };
}

async function startProxy() {
  const proxy = await startConnectProxy({ auth: "me:p@ss" });
  onTestFinished(() => proxy.close());
  return proxy;
}

/** One for the socket, and one that the HTTP calls may share. */
const MIN_TUNNELS = 2;
const ALL_ARRIVE = { errors: [], seen: ["models", "token", "usage", 101] };
const allFail = (code) => ({ errors: [code, code, code], seen: [] });

describe("every kind of upstream call", () => {
  it("trusts a private CA, and only when told to", async () => {
    expect(await callsThrough({})).toEqual(ALL_ARRIVE);
    expect(await callsThrough({ caFile: undefined })).toEqual(allFail("UNABLE_TO_VERIFY_LEAF_SIGNATURE"));
  });

  it.each([true, false])("goes through a proxy with credentials (upstream TLS: %s)", async (tls) => {
    const { port, tunnels } = await startProxy();
    expect(await callsThrough({ proxy: `http://me:p%40ss@127.0.0.1:${port}` }, { tls })).toEqual(ALL_ARRIVE);
    expect(tunnels.length).toBeGreaterThanOrEqual(MIN_TUNNELS);
  });

  it.each([
    ["plain", { caFile: undefined }, { tls: false }, 2000],
    ["TLS", { caFile: undefined }, {}, 2000],
    ["with a private CA", {}, {}, 2000],
    ["under a short timeout", {}, { connectTimeoutMs: 4500 }, 1500],
  ])("gives each address of a host time to answer from afar: %s", async (_, settings, options, expectedMs) => {
    const connecting = vi.spyOn(Socket.prototype, "connect");
    onTestFinished(() => connecting.mockRestore());
    await callsThrough(settings, options);
    const given = connecting.mock.calls.map((args) => args.flat()[0].autoSelectFamilyAttemptTimeout);
    expect(given.length).toBeGreaterThanOrEqual(2);
    expect(new Set(given)).toEqual(new Set([expectedMs]));
  });

  it("goes through an https proxy", async () => {
    const { port, tunnels } = await startProxy();
    const relay = (socket) => pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});
    const tlsPort = await listen(createTlsServer({ cert: TEST_CERTIFICATE, key: TEST_KEY }, relay));
    expect(await callsThrough({ proxy: `https://me:p%40ss@127.0.0.1:${tlsPort}` })).toEqual(ALL_ARRIVE);
    expect(tunnels.length).toBeGreaterThanOrEqual(MIN_TUNNELS);
  });

  it("checks the upstream's certificate inside a tunnel", async () => {
    const proxy = `http://me:p%40ss@127.0.0.1:${(await startProxy()).port}`;
    expect(await callsThrough({ proxy, caFile: undefined })).toEqual(allFail("UNABLE_TO_VERIFY_LEAF_SIGNATURE"));
  });

  it("never goes direct when the proxy refuses, is down or is silent", async () => {
    const proxy = await startProxy();
    expect(await callsThrough({ proxy: proxy.url })).toEqual(allFail("PROXY_407"));
    await proxy.close();
    expect(await callsThrough({ proxy: proxy.url })).toEqual(allFail("ECONNREFUSED"));
    const silent = `127.0.0.1:${await listen(createServer((socket) => socket.on("error", () => {}).resume()))}`;
    expect(await callsThrough({ proxy: silent }, { connectTimeoutMs: 500 })).toEqual(allFail("PROXY_TIMEOUT"));
  });
});
