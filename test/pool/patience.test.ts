import { createGate, errors, faults, PAIRS, userMessage, waitFor } from "@turnpike/testkit";
import { describe, expect, it, vi } from "vitest";
import { startMock } from "../support/index.js";
import { PAIR_TITLE } from "../support/pairs.js";
import { startPool } from "../support/start-pool.js";
import { DISTANT_TIMEOUTS, useStillClock, whileTimePasses } from "../support/still-clock.js";

useStillClock();

/** Small steps, which are not taken for a standstill of the process. */
function pass(ms) {
  for (let left = ms; left > 0; left -= 250) vi.advanceTimersByTime(Math.min(left, 250));
}

async function closedPort() {
  const gone = await startMock();
  const { baseUrl } = gone.account("a");
  await gone.close();
  return { baseUrl, port: gone.port };
}

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  const start = (options = {}) => startPool({ pair, timeouts: { ...DISTANT_TIMEOUTS, firstEvent: "60s" }, ...options });

  describe("a first event that takes 65 s", () => {
    const askSlowly = async (account, ask) => {
      const gate = createGate();
      account.once(faults.hold(gate));
      const answer = ask();
      await gate.reached;
      pass(65_000);
      gate.release();
      return (await answer).text;
    };

    it("is waited for on the only account, on a new connection and on a reused one", async () => {
      const { a, ask, order } = await start({ accounts: ["a"] });
      for (const _turn of [1, 2]) expect(await askSlowly(a, () => ask({}, "s"))).toBe("Hello from a.");
      expect(order()).toBe("aa");
    });

    it.each([
      ["spent", errors.spent()],
      ["failing", errors.serverError()],
    ])("is waited for when the other account is %s", async (_name, error) => {
      const { a, b, ask, order } = await start();
      a.once(faults.error(error));
      expect([await askSlowly(b, ask), order()]).toEqual(["Hello from b.", "ab"]);
    });

    it("is given up when another account is ready", async () => {
      const { a, ask } = await start();
      expect(await askSlowly(a, ask)).toBe("Hello from b.");
    });
  });

  describe("a 401 for a key that has just worked", () => {
    it("is outlasted when no other account can serve", async () => {
      const { a, ask, status } = await start({ accounts: ["a"] });
      await ask();
      a.times(3, faults.error(errors.unauthorized()));
      expect((await whileTimePasses(ask())).text).toBe("Hello from a.");
      expect(status()[0]).toMatchObject({ state: "ready", credentialsRefused: false });
    });

    it("disables the account for a minute once it has lasted", async () => {
      const { a, ask, status } = await start({ accounts: ["a"] });
      await ask();
      a.always(faults.error(errors.unauthorized()));
      expect((await whileTimePasses(ask())).error.code).toBe("upstream_unauthorized");
      const sends = a.requests.length;
      expect([(await ask()).error.code, a.requests.length]).toEqual(["upstream_unauthorized", sends]);
      expect(status()[0].until - Date.now()).toSatisfy((ms) => ms > 50_000 && ms <= 60_000);
    });

    it("moves turns to another account at once", async () => {
      const { a, ask, order } = await start();
      await ask();
      a.once(faults.error(errors.unauthorized()));
      for (const _turn of [1, 2]) await ask();
      expect(order()).toBe("aabb");
    });
  });

  describe("refused connections", () => {
    it("take a client that obeys retry-after past 300 s in under twenty tries, and it then succeeds", async () => {
      const { baseUrl, port } = await closedPort();
      const { ask, status } = await start({ accounts: [{ id: "a", baseUrl }] });
      const startedAt = Date.now();
      const retryAfters = [];
      while (Date.now() - startedAt < 300_000) {
        const { status: code, headers } = await whileTimePasses(ask(), 1000);
        expect(code).toBe(503);
        retryAfters.push(Number(headers["retry-after"]));
        pass(retryAfters.at(-1) * 1000);
      }
      expect([retryAfters[0], retryAfters.at(-1), retryAfters.length < 20]).toEqual([1, 20, true]);
      expect(status()[0]).toMatchObject({ reachable: false, lastFailure: { reason: "unreachable" } });
      (await startMock({ port })).account("a");
      expect([(await ask()).text, status()[0].reachable]).toEqual(["Hello from a.", true]);
    });

    it("on the route of ten accounts leave sends for the eleventh", async () => {
      const { baseUrl } = await closedPort();
      const { ask } = await start({ accounts: [...[..."abcdefghij"].map((id) => ({ id, baseUrl })), "k"] });
      expect((await ask()).text).toBe("Hello from k.");
    });
  });

  describe("a turn that the gateway has moved", () => {
    const compacted = (account) => ({
      input: [{ type: "compaction", encrypted_content: account.encryptedContent }, userMessage("Go on.")],
    });

    it("goes back and waits when the next account cannot decrypt it, and its session stays", async () => {
      const { a, ask, gateway } = await start();
      await ask({}, "s");
      a.once(faults.error(errors.rateLimited(1)));
      expect((await whileTimePasses(ask(compacted(a), "s"))).text).toBe("Hello from a.");
      expect(gateway.pool.status()[1].cooldowns).toEqual([]);
      expect((await ask({}, "s")).text).toBe("Hello from a.");
    });

    it.each([
      ["a rate limit", errors.rateLimited(1), /^aab?a$/],
      ["a 500", errors.serverError(), /^aa[b-l]*a$/],
    ])("gets back after %s, though eleven other accounts would refuse it", async (_name, error, expected) => {
      const { a, ask, order } = await start({ accounts: [..."abcdefghijkl"] });
      await ask({}, "s");
      a.once(faults.error(error));
      expect((await whileTimePasses(ask(compacted(a), "s"))).text).toBe("Hello from a.");
      expect(order()).toMatch(expected);
    });

    it("is told when its own account will be back, if that is too long to wait", async () => {
      const { a, ask } = await start();
      await ask({}, "s");
      a.once(faults.error(errors.rateLimited(60)));
      expect(await ask(compacted(a), "s")).toMatchObject({ status: 429, headers: { "retry-after": "60" } });
      pass(60_000);
      expect((await ask({}, "s")).text).toBe("Hello from a.");
    });

    it("finds the account that can decrypt it when its session is not known", async () => {
      const { b, ask } = await start();
      expect((await ask(compacted(b))).text).toBe("Hello from b.");
    });

    it("goes back when another kind of upstream refuses it", async () => {
      const { a, b, ask, order } = await start({ accounts: ["a", { id: "b", kind: "azure" }] });
      a.once(faults.error(errors.rateLimited(1)));
      b.always(faults.error({ status: 400, message: "This tool is not supported." }));
      expect([(await whileTimePasses(ask())).text, order()]).toEqual(["Hello from a.", "aba"]);
    });

    it("gets a refusal at once from the same kind of upstream, which its own account would share", async () => {
      const { a, b, ask, order } = await start();
      a.once(faults.error(errors.rateLimited(1)));
      b.once(faults.error(errors.contextTooLong()));
      expect([(await ask()).error.code, order()]).toEqual(["context_length_exceeded", "ab"]);
    });
  });

  describe("clients that wait", () => {
    const clients = ["heavy", "polite"].map((id) => ({ id, key: `tp-key-of-${id}-client` }));

    it.each(["full", "rate-limited"])("take turns at an account that is %s", async (why) => {
      let arrived = 0;
      const { a, connect } = await start({
        clients,
        accounts: [{ id: "a", maxConcurrent: 1 }],
        observers: [{ started: () => arrived++, ended: () => {} }],
      });
      const gate = createGate();
      a.once(why === "full" ? faults.hold(gate) : [faults.hold(gate), faults.error(errors.rateLimited(1))]);
      const answers = [];
      for (const [index, count] of [12, 2].entries()) {
        const { id, key } = clients[index];
        for (let turn = 0; turn < count; turn++)
          answers.push((await connect({ key })).turn({ input: id, store: false }));
        await waitFor(() => arrived === answers.length);
      }
      gate.release();
      expect((await whileTimePasses(Promise.all(answers))).filter(({ error }) => error)).toEqual([]);
      const served = a.requests
        .slice(1, 6)
        .map(({ body }) => (JSON.stringify(body.input).includes("polite") ? "p" : "h"));
      expect(served.join("")).toBe("hphph");
    });
  });
});
