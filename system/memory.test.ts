import { randomBytes } from "node:crypto";
import { createGate, faults, userMessage, waitFor } from "@turnpike/testkit";
import { expect, it } from "vitest";
import { spawnLimited } from "../test/limits/limited-gateway.js";
import { KIB, MIB } from "../test/limits/watched-gateway.js";

const SLOW = { timeout: 180_000 };
/** What docs/limits.md says to allow. */
const allowedMib = ({ historyMib, inFlightMib }) => 192 + 1.5 * historyMib + 3 * inFlightMib;

it("stays in its bound when 150 tiny follow-ups to a 5 MB conversation go to a login at once", SLOW, async () => {
  const limits = { maxHistory: "32MiB", maxInFlight: "32MiB" };
  const account = { id: "a", kind: "codex" };
  const { mock, connect, usage } = await spawnLimited({ upstream: "sse", account, limits, mock: { record: false } });
  const client = await connect({ via: "sse" });
  const first = await client.turn({ input: [userMessage(randomBytes(2_500_000).toString("hex"))] });
  const gate = createGate();
  let arrived = 0;
  mock.account("a").always(({ context }) => {
    if (context.length === 3) arrived++;
    return faults.hold(gate);
  });
  const followUp = async () =>
    (await connect({ via: "sse" })).turn({ previous_response_id: first.responseId, input: "?" });
  const results = Promise.all(Array.from({ length: 150 }, followUp));
  await waitFor(() => arrived === 150, 120_000);
  gate.release();
  expect((await results).flatMap(({ error }) => error ?? [])).toEqual([]);
  expect((await usage()).peakRssBytes / MIB).toBeLessThan(allowedMib({ historyMib: 32, inFlightMib: 32 }));
});

it("stays in its bound while conversations of many sizes replace one another in history", SLOW, async () => {
  const limits = { maxHistory: "256MiB", maxInFlight: "48MiB" };
  const { connect, usage, gauge } = await spawnLimited({ limits, mock: { record: false, deflate: false } });
  const text = randomBytes(MIB).toString("hex");
  const converse = async (seed) => {
    const client = await connect();
    let parent: string | undefined;
    for (let step = 0; step < 80; step++) {
      const input = text.slice(0, 20 * KIB + ((seed * 7919 + step * 104_729) % (2000 * KIB)));
      const result = await client.turn({ store: false, previous_response_id: step % 4 ? parent : undefined, input });
      expect(result.error).toBeUndefined();
      parent = result.responseId;
    }
  };
  await Promise.all(Array.from({ length: 16 }, (_, seed) => converse(seed)));
  expect(await gauge("history_bytes")).toBeGreaterThan(240 * MIB);
  const { peakRssBytes } = await usage();
  expect(peakRssBytes / MIB).toBeLessThan(allowedMib({ historyMib: 256, inFlightMib: 48 }));
});
