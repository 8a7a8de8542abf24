import { createGate, faults, waitFor } from "@turnpike/testkit";
import { TurnFailure } from "turnpike";
import { expect, it, vi } from "vitest";
import { ADMIN_KEY, startGateway } from "./support/index.js";

const HI = { input: "hi" };

async function listed({ fetch }, query) {
  const reply = await fetch(`/admin/api/turns?${query}`, { headers: { authorization: `Bearer ${ADMIN_KEY}` } });
  return (await reply.json()).turns;
}

it("finds a socket's turns, and no others, by the id of its handshake", async () => {
  const gateway = await startGateway();
  const [mine, other] = [await gateway.connect(), await gateway.connect()];
  for (const client of [mine, other, mine]) await client.turn(HI);
  const connectionId = mine.socket.headers["x-request-id"];
  expect(await listed(gateway, `search=${connectionId}`)).toMatchObject([{ connectionId }, { connectionId }]);
  expect(gateway.logs.filter(({ turn }) => turn?.connection === connectionId)).toHaveLength(2);
});

it("shows that a turn is waiting for an account, until it has one", async () => {
  const gateway = await startGateway({ accounts: [{ id: "a", maxConcurrent: 1 }] });
  const gates = [createGate(), createGate()];
  for (const [index, gate] of gates.entries()) {
    gateway.a.once(faults.hold(gate));
    (await gateway.connect()).start(HI);
    if (index === 0) await waitFor(() => gateway.mock.requests.length === 1);
  }
  const waiting = { waiting: true, waitedMs: expect.toSatisfy((ms) => ms > 0) };
  await vi.waitFor(
    async () => expect(await listed(gateway, "show=running")).toMatchObject([waiting, { waiting: false }]),
    10_000,
  );
  gates[0].release();
  await waitFor(() => gateway.mock.requests.length === 2);
  expect(await listed(gateway, "show=running")).toMatchObject([{ waiting: false }]);
});

it.each([
  ["tool_call_refused", "tool_call_refused"],
  ["words from a prompt", undefined],
])("logs a failure's type only if it is a name: %s", async (type, logged) => {
  const refuse = () => () => {
    throw new TurnFailure({ blame: "client", phase: "admission", type, message: "No." });
  };
  const { connect, logs } = await startGateway({ policies: [refuse] });
  await (await connect()).turn(HI);
  expect(logs.find(({ turn }) => turn).turn.failure.type).toBe(logged);
});
