import { faults } from "@turnpike/testkit";
import { expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { PAIR_TITLE, SOCKET_PAIRS } from "../support/pairs.js";

it.each(SOCKET_PAIRS)(`does not answer a turn with a late ending of the one before: ${PAIR_TITLE}`, async (pair) => {
  const { a, connect, summary } = await startGateway({ pair });
  const client = await connect();
  const request = { store: false, prompt_cache_key: "session", input: "go" };
  const first = await client.turn(request);
  a.once(faults.events([{ type: "response.done", response: first.terminal.response }]));
  const second = await client.turn(request);
  expect(second.terminal.type).toBe("response.completed");
  expect(second.terminal.response.id).not.toBe(first.responseId);
  expect((await summary(1)).attempts).toMatchObject([{ socket: "reused" }, { socket: "new" }]);
});
