import { createGate, faults, PAIRS, waitFor } from "@turnpike/testkit";
import { describe, expect, it, vi } from "vitest";
import { startGateway } from "../support/index.js";
import { PAIR_TITLE } from "../support/pairs.js";
import { useSteadyClock } from "../support/steady-clock.js";

/** Several times what the retry budget holds. */
const TURNS = 60;
const HOUR_MS = 3_600_000;

/** Starts turns that wait for output on `a`. The function that it returns resets them, and gives their answers. */
async function waitingTurns(pair) {
  const { a, connect, summaries } = await startGateway({ pair, accounts: ["a", "b"] });
  const gate = createGate();
  a.always([faults.hold(gate, "preamble"), faults.reset("preamble")]);
  const clients = await Promise.all(Array.from({ length: TURNS }, () => connect()));
  const results = clients.map((client, index) => client.turn({ input: `turn ${index}` }));
  await waitFor(() => a.requests.length === TURNS);
  return async () => {
    gate.release();
    const answers = (await Promise.all(results)).map(({ text, error }) => error?.code ?? text);
    await waitFor(() => summaries.length === TURNS);
    return [new Set(answers), new Set(summaries.map(({ attempts }) => attempts[0].failure.reason))];
  };
}

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  it("fails over every turn whose socket is found reset on waking, and blames no account", async () => {
    useSteadyClock();
    const reset = await waitingTurns(pair);
    // A machine that sleeps wakes to a wall clock that has moved on.
    vi.setSystemTime(Date.now() + 60_000);
    expect(await reset()).toEqual([new Set(["Hello from b."]), new Set(["suspended"])]);
  });

  it("takes a reset 3 s after a stall of 2 s for the upstream's", async () => {
    useSteadyClock();
    const reset = await waitingTurns(pair);
    vi.setSystemTime(Date.now() + 2000);
    vi.advanceTimersByTime(3000);
    expect(await reset()).toEqual([new Set(["Hello from b."]), new Set(["broken"])]);
  });

  it.each([40_000, -HOUR_MS, 24 * HOUR_MS])(
    "keeps a stream and its duration when the clock steps by %i ms",
    async (stepMs) => {
      useSteadyClock();
      const { a, connect, summary } = await startGateway({
        pair,
        timeouts: { ping: "200ms", idle: "30s", turn: "35s" },
      });
      const gate = createGate();
      a.once(faults.hold(gate, "firstDelta"));
      const turn = (await connect()).start({ input: "hi" });
      await turn.next("response.output_text.delta");
      vi.setSystemTime(Date.now() + stepMs);
      const steppedAt = performance.now();
      await waitFor(() => performance.now() - steppedAt > 300);
      gate.release();
      expect((await turn.result).terminal.type).toBe("response.completed");
      expect((await summary()).durationMs).toSatisfy((ms) => ms >= 300 && ms < 30_000);
    },
  );
});

it("fails over every turn after the process has really stood still", async () => {
  const reset = await waitingTurns(PAIRS[0]);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1600);
  expect((await reset())[0]).toEqual(new Set(["Hello from b."]));
});
