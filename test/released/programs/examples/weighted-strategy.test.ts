import { faults } from "turnpike/testkit";
import { expect, it } from "vitest";
import { startGateway } from "../../../support/index.js";
import { byWeight } from "./weighted-strategy.js";

it("gives an account of weight 3 three of every four running turns", async () => {
  const { a, b, mock, connect } = await startGateway({ accounts: ["a", "b"], strategy: byWeight({ b: 3 }) });
  for (const account of [a, b]) account.always(faults.stall());
  const client = await connect({ via: "sse" });
  for (let index = 0; index < 8; index++) client.start({ input: `Conversation ${index}` });
  await mock.waitForRequest(7);
  expect([a.requests.length, b.requests.length]).toEqual([2, 6]);
});
