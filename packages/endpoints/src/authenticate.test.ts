import { once } from "node:events";
import { createServer } from "node:http";
import { connectClient, fakeUpstream, textResponse } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished } from "vitest";
import { createEndpoints } from "./index.js";

const CLIENTS = { good: { id: "app" }, expired: { id: "app", expiresAt: 1 }, nameless: {} };

async function serve() {
  const endpoints = createEndpoints({
    handler: fakeUpstream(textResponse("Hello.")).handler,
    authenticate: async ({ key }) => CLIENTS[key],
    logger: { error() {} },
  });
  const server = createServer(endpoints.handleRequest).on("upgrade", endpoints.handleUpgrade);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/v1`;
}

describe("the authenticate of createEndpoints", () => {
  it.each([
    [200, { authorization: "Bearer good" }],
    [200, { "api-key": "good" }],
    [200, { authorization: "Bearer a-login", "x-api-key": "good" }],
    [401, {}],
    [401, { authorization: "Bearer unknown" }],
    [401, { authorization: "Bearer expired" }],
    [500, { authorization: "Bearer nameless" }],
  ])("leads to %i for %o", async (status, headers) => {
    const response = await fetch(`${await serve()}/responses`, { method: "POST", headers, body: '{"input":"hi"}' });
    expect(response.status).toBe(status);
  });

  it("decides an upgrade in the same way", async () => {
    const url = await serve();
    const client = await connectClient({ url, key: "good", via: "websocket" });
    onTestFinished(() => client.close());
    expect((await client.turn({ input: "hi" })).text).toBe("Hello.");
    expect((await connectClient({ url, key: "unknown", via: "websocket" })).socket.status).toBe(401);
  });
});
