import Fastify from "fastify";
import { connectClient } from "turnpike/testkit";
import { describe, expect, it, onTestFinished } from "vitest";
import { accountsOn, startMock } from "../../../support/index.js";
import { mountTurnpike } from "./fastify.js";

const TOKENS = new Map([
  ["first", { sub: "user-1", exp: Date.now() / 1000 + 3600 }],
  ["second", { sub: "user-2", exp: Date.now() / 1000 + 3600 }],
  ["expired", { sub: "user-1", exp: 1 }],
]);

async function start(via) {
  const mock = await startMock({ deflate: false });
  const app = Fastify().get("/hello", () => "The app's own route.");
  mountTurnpike(app, {
    prefix: "/llm",
    accounts: accountsOn(mock, ["a"]),
    verifyToken: async (key) => TOKENS.get(key),
  });
  const origin = await app.listen({ port: 0, host: "127.0.0.1" });
  onTestFinished(() => app.close());
  const turn = async (key, body) => {
    const client = await connectClient({ url: `${origin}/llm/v1`, key, via });
    return client.turn({ input: "hi", ...body }).finally(client.close);
  };
  return { mock, origin, turn };
}

describe.each(["sse", "websocket"])("over %s", (via) => {
  it("carries a 34 MiB request", async () => {
    const { mock, turn } = await start(via);
    const input = "x".repeat(34 * 2 ** 20);
    expect((await turn("first", { input })).text).toBe("Hello from a.");
    expect(mock.requests[0].body.input).toHaveLength(input.length);
  });

  it("refuses unknown and expired tokens, and keeps users' responses apart", async () => {
    const { turn } = await start(via);
    expect([(await turn("unknown")).status, (await turn("expired")).status]).toEqual([401, 401]);
    const followUp = { previous_response_id: (await turn("first")).responseId };
    expect((await turn("second", followUp)).error.code).toBe("previous_response_not_found");
    expect((await turn("first", followUp)).text).toBe("Hello from a.");
  });
});

it("leaves the app's routes alone, and serves nothing but the API", async () => {
  const { origin } = await start("sse");
  expect(await (await fetch(`${origin}/hello`)).text()).toBe("The app's own route.");
  expect((await fetch(`${origin}/llm/metrics`)).status).toBe(404);
});
