import { faults, transportContract } from "turnpike/testkit";
import { expect, it } from "vitest";
import { startGateway } from "../../../support/index.js";
import { fetchTransport } from "./fetch-transport.js";

for (const { name, run } of transportContract(() => ({ transport: fetchTransport }))) it(name, run);

it("gets failover from the pipeline, and carries calls that do not stream", async () => {
  const accounts = ["a", "b"].map((id) => ({ id, transport: "fetch" }));
  const { a, connect, fetch, summary } = await startGateway({ accounts, transports: { fetch: fetchTransport } });
  a.once(faults.reset("preamble"));

  const { text, responseId } = await (await connect()).turn({ input: "hi" });
  expect(text).toBe("Hello from b.");
  expect((await summary()).attempts).toMatchObject([{ transport: "fetch" }, { transport: "fetch" }]);
  expect(await (await fetch(`/v1/responses/${responseId}`)).json()).toMatchObject({ status: "completed" });
});
