import { fakeAccount, fakeUpstream, turnFor, watch, withVirtualTime } from "@turnpike/testkit";
import fc from "fast-check";
import { expect, it } from "vitest";
import { AccountPool, selectAccount } from "../index.js";

const CLIENTS = ["heavy", "one", "two"];
/** A client sends a turn, or one of the running turns ends. */
const step = fc.oneof(fc.constantFrom("heavy", "heavy", "heavy", ...CLIENTS), fc.nat());

it("never serves a client twice while another waits, and leaves no slot idle", () =>
  fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 1, max: 3 }),
      fc.array(step, { minLength: 60, maxLength: 120 }),
      (count, steps) =>
        withVirtualTime(async (time) => {
          const accounts = Array.from({ length: count }, (_, index) => fakeAccount(`a${index}`, { maxConcurrent: 2 }));
          const [waiting, running, watchers] = [new Set(), [], new Map()];
          /** For each waiting client, the others that have been served since it began to wait or was last served. */
          const overtakers = new Map();
          const upstream = fakeUpstream(({ id, client }) => {
            const [turn] = [...waiting].filter((other) => other.client.id === client.id);
            expect(turn.id).toBe(id);
            waiting.delete(turn);
            running.push(id);
            overtakers.delete(client.id);
            for (const served of overtakers.values()) served.push(client.id);
            if ([...waiting].some((other) => other.client.id === client.id)) overtakers.set(client.id, []);
            return [];
          });
          const handler = selectAccount(new AccountPool({ accounts }))(upstream.handler);
          for (const next of steps) {
            if (typeof next === "number") watchers.get(running.splice(next % running.length, 1)[0])?.cancel();
            else {
              const turn = turnFor({}, { client: { id: next } });
              waiting.add(turn);
              if (!overtakers.has(next)) overtakers.set(next, []);
              watchers.set(turn.id, watch(handler(turn)));
            }
            await time.advance(0);
            for (const served of overtakers.values()) expect(new Set(served).size).toBe(served.length);
            if (waiting.size > 0) expect(running).toHaveLength(2 * count);
            expect([...watchers.values()].filter(({ failure }) => failure)).toEqual([]);
          }
        }),
    ),
    { seed: 1, numRuns: 30 },
  ));

it("shares the slots of an account that a reload adds among the clients that wait", () =>
  withVirtualTime(async (time) => {
    const accounts = [fakeAccount("a", { maxConcurrent: 1 }), fakeAccount("b", { maxConcurrent: 3 })];
    const pool = new AccountPool({ accounts: accounts.slice(0, 1) });
    const upstream = fakeUpstream(() => []);
    const handler = selectAccount(pool)(upstream.handler);
    for (const id of ["heavy", "heavy", "heavy", "heavy", "one", "two"])
      watch(handler(turnFor({}, { client: { id } })));
    await time.advance(0);

    pool.configure({ accounts });
    await time.advance(0);
    expect(upstream.turns.map(({ client }) => client.id)).toEqual(["heavy", "heavy", "one", "two"]);
  }));
