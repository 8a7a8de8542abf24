import { createGate, errors, faults, PAIRS, userMessage } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { accountsOf, PAIR_TITLE } from "../support/pairs.js";
import { useStillClock } from "../support/still-clock.js";

/** Equal and idle accounts take turns, so a turn that stays on the last one was taken for the same session. */
const EQUAL = ["a", { id: "b", priority: 0 }];
const used = (percent) => ({ headers: { "x-codex-primary-used-percent": String(percent) } });

useStillClock();

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  const start = async (accounts = EQUAL) => {
    const gateway = await startGateway({ accounts, pair });
    let inputs = 0;
    const ask = async (body = {}, headers = {}) =>
      (await gateway.connect({ headers })).turn({ input: `input ${inputs++}`, ...body });
    const occupy = async (account, headers) => {
      const gate = createGate();
      account.once(faults.hold(gate));
      void ask({}, headers);
      await gate.reached;
    };
    return { ...gateway, ask, occupy, order: () => accountsOf(gateway.mock.requests).join("") };
  };

  describe("the choice of account", () => {
    it("puts priority before quota and load", async () => {
      const { a, ask, occupy, order } = await start(["a", "b"]);
      a.set(used(80));
      await ask();
      await occupy(a);
      await ask();
      expect(order()).toBe("aaa");
    });

    it("puts quota before load, well short of resting", async () => {
      const { a, b, ask, occupy, order } = await start();
      a.set(used(40));
      b.set(used(30));
      await ask();
      await ask();
      await occupy(b);
      await ask();
      expect(order()).toBe("abbb");
    });

    it("takes the least loaded of equal accounts", async () => {
      const { a, ask, occupy, order } = await start();
      await occupy(a);
      for (let turn = 0; turn < 3; turn++) await ask();
      expect(order()).toBe("abbb");
    });

    it("keeps a session on its own account whatever the quota and load, until that is full", async () => {
      const { a, ask, occupy, order } = await start([{ id: "a", maxConcurrent: 2 }, EQUAL[1]]);
      const session = { "session-id": "s" };
      a.set(used(80));
      await ask({}, session);
      await occupy(a, session);
      await occupy(a, session);
      await ask({}, session);
      expect(order()).toBe("aaab");
    });

    it("leaves an account that another session found rate-limited, open connection or not", async () => {
      const { a, connect, ask, order } = await start(["a", "b"]);
      const client = await connect({ headers: { "session-id": "s" } });
      await client.turn({ input: "one" });
      a.once(faults.error(errors.rateLimited(60)));
      await ask();
      await client.turn({ input: "two" });
      expect(order()).toBe("aabb");
    });
  });

  describe("a turn's session", () => {
    it("is its session-id before its prompt_cache_key", async () => {
      const { ask, order } = await start();
      await ask({ prompt_cache_key: "one" }, { "session-id": "s" });
      await ask({ prompt_cache_key: "two" }, { "session-id": "s" });
      await ask({ prompt_cache_key: "one" }, { "session-id": "other" });
      expect(order()).toBe("aab");
    });

    it("is its prompt_cache_key before its connection or its input", async () => {
      const { connect, ask, order } = await start();
      const client = await connect();
      await client.turn({ input: "hi", prompt_cache_key: "one" });
      await ask({ prompt_cache_key: "one" });
      await client.turn({ input: "hi", prompt_cache_key: "two" });
      expect(order()).toBe("aab");
    });

    it.runIf(pair.client === "websocket")("is else the client's socket", async () => {
      const { connect, ask, order } = await start();
      const client = await connect();
      await client.turn({ input: "one" });
      await client.turn({ input: "two" });
      await ask({ input: "one" });
      expect(order()).toBe("aab");
    });

    it.runIf(pair.client === "sse")("is else that of its previous response", async () => {
      const { a, ask, order, gateway } = await start();
      const session = { "session-id": "s" };
      const { responseId } = await ask({}, session);
      a.always(faults.error(errors.serverError()));
      await ask({ previous_response_id: responseId });
      a.clearFaults();
      gateway.pool.clearCooldown("a");
      // The follow-up named no session, and has moved this one.
      await ask({}, session);
      expect(order()).toMatch(/^a+bb$/);
    });

    it.runIf(pair.client === "sse")(
      "is else its instructions and its input through the first user message",
      async () => {
        const { ask, order } = await start();
        const opening = [{ role: "developer", content: "Be brief." }, userMessage("Task")];
        await ask({ instructions: "One.", input: opening });
        await ask({ instructions: "One.", input: [...opening, userMessage("Go on.")] });
        await ask({ instructions: "Two.", input: opening });
        await ask({ instructions: "Two.", input: [opening[0], userMessage("Another task")] });
        expect(order()).toBe("aaba");
      },
    );
  });
});
