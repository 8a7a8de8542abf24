import { faults } from "turnpike/testkit";
import { expect, it, onTestFinished } from "vitest";
import { accountsOn, startMock } from "../../../support/index.js";
import { pooledOpenAI } from "./in-process.js";

it("gives the SDK failover, and follow-ups on one upstream socket", async () => {
  const mock = await startMock();
  const { openai, close } = pooledOpenAI(accountsOn(mock, ["a", "b"], "websocket"));
  onTestFinished(() => close());
  mock.account("a").once(faults.reset("preamble"));

  const first = await openai.responses.create({ model: "mock-model", input: "hi" });
  const stream = openai.responses.stream({ model: "mock-model", input: "more", previous_response_id: first.id });
  expect([first.output_text, (await stream.finalResponse()).output_text]).toEqual(["Hello from b.", "Hello from b."]);
  expect(mock.account("b").sockets).toHaveLength(1);
});
