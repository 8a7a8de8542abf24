import { expect, it } from "vitest";
import { CLIENT_KEY, startGateway } from "../../../support/index.js";
import { routeByModel } from "./route-by-model.js";

const policies = [routeByModel(new Map([["fast", { model: "small", accounts: ["b"] }]]))];

it("sends a routed name to its model and accounts, and any other to the pool", async () => {
  const { mock, connect } = await startGateway({ accounts: ["a", "b"], policies });
  const client = await connect({ via: "sse" });
  await client.turn({ model: "fast", input: "one" });
  await client.turn({ model: "large", input: "two" });
  expect(mock.requests.map(({ account, body }) => `${account} ${body.model}`)).toEqual(["b small", "a large"]);
});

it("opens no account to a client that may not use it", async () => {
  const clients = [{ id: "test", key: CLIENT_KEY, accounts: ["a"] }];
  const { mock, connect } = await startGateway({ accounts: ["a", "b"], clients, policies });
  expect((await (await connect()).turn({ model: "fast", input: "hi" })).error).toBeDefined();
  expect(mock.requests).toEqual([]);
});
