import { once } from "node:events";
import { connectClient, faults, PAIRS, textOf } from "turnpike/testkit";
import { expect, it, onTestFinished } from "vitest";
import { accountsOn, startMock } from "../test/support/index.js";
import { bothTransports } from "./both-transports.js";

it.each(PAIRS)("moves a conversation to the second account: $client client, $upstream upstream", async (pair) => {
  const mock = await startMock();
  const server = bothTransports(accountsOn(mock, ["a", "b"], pair.upstream), () => ({ id: "app" }));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const client = await connectClient({ url: `http://127.0.0.1:${server.address().port}/v1`, via: pair.client });
  onTestFinished(() => {
    client.close();
    server.close().closeAllConnections();
  });

  const { responseId } = await client.turn({ input: "one" });
  mock.account("a").always(faults.reset("preamble"));
  expect((await client.turn({ input: "two", previous_response_id: responseId })).text).toBe("Hello from b.");
  const [{ context, transport }] = mock.account("b").requests;
  expect([transport, context.map(textOf)]).toEqual([pair.upstream, ["one", "Hello from a.", "two"]]);
});
