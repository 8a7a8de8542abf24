import { once } from "node:events";
import { refusal } from "turnpike";
import { connectClient, faults } from "turnpike/testkit";
import { expect, it, onTestFinished } from "vitest";
import { accountsOn, startMock } from "../../../support/index.js";
import { customGateway } from "./custom-gateway.js";

it("saves a turn on the second account, and refuses a stranger", async () => {
  const mock = await startMock();
  const server = customGateway(accountsOn(mock, ["a", "b"]), ({ headers }) => {
    if (headers.authorization === "Bearer right") return { id: "app" };
    throw refusal(401, "invalid_api_key", "Wrong key.");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  const turn = async (key) => (await connectClient({ url, key, via: "sse" })).turn({ input: "hi" });
  mock.account("a").once(faults.reset("preamble"));

  expect(await turn("right")).toMatchObject({ status: 200, text: "Hello from b." });
  expect(await turn("wrong")).toMatchObject({ status: 401 });
});
