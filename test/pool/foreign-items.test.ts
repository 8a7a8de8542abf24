import { faults, PAIRS, userMessage } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { PAIR_TITLE } from "../support/pairs.js";

const clients = ["one", "two"].map((id) => ({ id, key: `the-key-of-client-${id}` }));

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  const start = async () => {
    const { a, connect } = await startGateway({ pair, clients });
    const [owner, other] = await Promise.all(clients.map(({ key }) => connect({ key })));
    return { a, owner, other };
  };

  it.each([
    ["an item_reference", (id) => ({ input: [{ type: "item_reference", id }] })],
    ["an id alone", (id) => ({ input: [{ id }, userMessage("Repeat that.")] })],
    ["a request that is not stored", (id) => ({ input: [{ type: "item_reference", id }], store: false })],
  ])("takes another client's item for unknown in %s", async (_name, naming) => {
    const { a, owner, other } = await start();
    const [{ id }] = (await owner.turn({ input: "secret" })).output;
    const refused = await other.turn(naming(id));
    expect(a.requests).toHaveLength(1);
    const unknown = await other.turn({ ...naming("msg_unknown"), store: true });
    expect([refused.status, refused.error]).toEqual([
      unknown.status,
      { ...unknown.error, message: unknown.error.message.replace("msg_unknown", id) },
    ]);
    expect((await owner.turn(naming(id))).text).toBe("Hello from a.");
  });

  it("gives each client its own item where an upstream gave both the same id", async () => {
    const { a, owner, other } = await start();
    const message = (text) => ({
      type: "message",
      id: "msg_1",
      role: "assistant",
      content: [{ type: "output_text", text }],
    });
    for (const [client, text] of [
      [owner, "first"],
      [other, "second"],
    ]) {
      a.once(
        faults.events(
          [{ type: "response.completed", response: { id: `resp_${text}`, output: [message(text)] } }],
          "preamble",
        ),
      );
      await client.turn({ input: "hi" });
    }
    await owner.turn({ input: [{ type: "item_reference", id: "msg_1" }] });
    expect(a.requests.at(-1).body.input).toEqual([message("first")]);
  });
});
