import { errors, faults, PAIRS } from "@turnpike/testkit";
import { describe, expect, it, vi } from "vitest";
import { PAIR_TITLE } from "../support/pairs.js";
import { startPool } from "../support/start-pool.js";
import { DISTANT_TIMEOUTS, MINUTE_MS, useStillClock, whileTimePasses } from "../support/still-clock.js";

const HOUR_MS = 60 * MINUTE_MS;
const pass = (ms) => vi.advanceTimersByTime(ms);
const stepWallClock = (ms) => vi.setSystemTime(Date.now() + ms);
const forModel = (model) => (request) => request.body.model === model;
const LOGIN = { id: "a", kind: "codex" };

useStillClock();

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  const start = (options = {}) => startPool({ pair, timeouts: DISTANT_TIMEOUTS, ...options });

  describe("a cooldown is as narrow as its evidence", () => {
    it.each(["openai", "azure"])("serves model y on an %s key that is rate-limited for x", async (kind) => {
      const { a, ask, order, status } = await start({ accounts: [{ id: "a", kind }] });
      a.always(faults.error(errors.rateLimited(41)), forModel("x"));
      expect(await ask({ model: "x" })).toMatchObject({ status: 429, headers: { "retry-after": "41" } });
      expect((await ask({ model: "y" })).text).toBe("Hello from a.");
      expect([(await ask({ model: "x" })).status, order()]).toEqual([429, "aa"]);
      expect(status()[0]).toMatchObject({ state: "ready", cooldowns: [{ state: "rate_limited", model: "x" }] });
    });

    it("applies a login's rate limit to all of its models", async () => {
      const { a, ask, order } = await start({ accounts: [LOGIN, "b"] });
      a.once(faults.error(errors.rateLimited(41)));
      for (const model of ["x", "y"]) await ask({ model });
      expect(order()).toBe("abb");
    });

    it.each([
      ["a 429", errors.rateLimited(41)],
      ["a 500", errors.serverError()],
    ])("keeps %s on one service tier from the others", async (_name, error) => {
      const { a, ask, order } = await start();
      a.once(faults.error(error));
      for (const service_tier of ["flex", undefined, "auto", "flex"]) await ask({ service_tier });
      expect(order()).toBe("abaab");
    });

    it("rests an API key only for the model whose quota is nearly used", async () => {
      const { a, ask, order } = await start();
      a.set({ headers: { "x-ratelimit-limit-tokens": "1000", "x-ratelimit-remaining-tokens": "10" } });
      for (const model of ["x", "x", "y"]) await ask({ model });
      expect(order()).toBe("aba");
    });

    it.each(["limit_name", "metered_limit_name"])("keeps a login's limit with another %s apart", async (field) => {
      const { a, ask, order, status } = await start({ accounts: [LOGIN, "b"] });
      const used = (used_percent) => ({ type: "codex.rate_limits", rate_limits: { primary: { used_percent } } });
      a.always(faults.events([used(12), { ...used(99), [field]: "GPT-Spark" }], "preamble"));
      for (const model of ["x", "x", "gpt-spark"]) await ask({ model });
      expect(order()).toBe("aab");
      expect(status()[0].quota).toEqual(
        expect.arrayContaining([
          expect.objectContaining({ name: "primary", usedPercent: 12 }),
          expect.objectContaining({ name: "gpt-spark primary", usedPercent: 99 }),
        ]),
      );
    });

    // On a socket the quota comes as an event, as above.
    it.runIf(pair.upstream === "sse")("applies a limit in a login's headers to the model that it names", async () => {
      const { a, ask, order } = await start({ accounts: [LOGIN, "b"] });
      const headers = {
        "x-codex-primary-used-percent": "12",
        "x-codex-bengalfox-primary-used-percent": "99",
        "x-codex-bengalfox-limit-name": "GPT-Spark",
      };
      a.always(faults.headers(headers));
      for (const model of ["x", "x", "gpt-spark"]) await ask({ model });
      expect(order()).toBe("aab");
    });

    it("finds out within seconds that its only account has credit again", async () => {
      const { a, ask, order } = await start({ accounts: ["a"] });
      a.times(2, faults.error(errors.insufficientQuota()));
      expect([(await ask()).status, (await ask()).status, order()]).toEqual([429, 429, "a"]);
      pass(11_000);
      expect([(await ask()).status, (await ask()).status, order()]).toEqual([429, 429, "aa"]);
      pass(11_000);
      expect((await ask()).text).toBe("Hello from a.");
    });

    it("tries each account once with a request that is larger than its limit, and cools none", async () => {
      const { a, b, ask, order, status } = await start();
      for (const account of [a, b]) account.once(faults.error(errors.requestTooLarge()));
      const { status: code, error } = await ask();
      expect([code, error.message, order()]).toEqual([400, expect.stringMatching(/large/), "ab"]);
      expect(status().flatMap(({ cooldowns }) => cooldowns)).toEqual([]);
      expect((await ask()).text).toBe("Hello from a.");
    });

    it("fails only the call for which a key lacks a scope", async () => {
      const { a, ask, url, key, status } = await start({ accounts: ["a"] });
      const { responseId } = await ask({ store: true });
      const message = "You have insufficient permissions for this operation. Missing scopes: api.responses.read.";
      a.always(faults.onCall("fetch", faults.error({ status: 401, message })));
      const reply = await fetch(`${url}/responses/${responseId}`, { headers: { authorization: `Bearer ${key}` } });
      expect([reply.ok, a.calls.length]).toEqual([false, 1]);
      expect(status()[0]).toMatchObject({ state: "ready", credentialsRefused: false });
      expect((await ask()).text).toBe("Hello from a.");
    });

    it("asks an account that lacks the model once, and again much later", async () => {
      const { ask, order } = await start({ accounts: [{ id: "a", mock: { models: ["y"] } }, "b"] });
      for (let session = 0; session < 5; session++) await ask({ model: "x" });
      await ask({ model: "y" });
      pass(30 * MINUTE_MS);
      await ask({ model: "x" });
      expect(order()).toBe("abbbbbaab");
    });

    it("still asks such an account when no other has the model", async () => {
      const { a, ask } = await start({ accounts: [{ id: "a", mock: { models: ["y"] } }] });
      expect((await ask({ model: "x" })).error.code).toBe("model_not_found");
      a.set({ models: ["x"] });
      expect((await ask({ model: "x" })).text).toBe("Hello from a.");
    });

    it.each([
      ["spent", errors.spent()],
      ["rate-limited", errors.rateLimited(60)],
      ["given a bad key", errors.unauthorized()],
      ["without the model", { status: 404, code: "model_not_found" }],
    ])("reaches the ninth of twelve accounts when eight are %s", async (_name, error) => {
      const ids = [..."abcdefghijkl"];
      const { mock, ask, order } = await start({ accounts: ids });
      for (const id of ids.slice(0, 8)) mock.account(id).always(faults.error(error));
      expect([(await ask()).text, order()]).toEqual(["Hello from i.", "abcdefghi"]);
    });

    it("cools no more than three accounts for a request that fails alike on all", async () => {
      const ids = [..."abcde"];
      const { mock, ask, status } = await start({ accounts: ids });
      for (const id of ids) mock.account(id).always(faults.error(errors.serverError()));
      expect((await whileTimePasses(ask())).status).toBe(502);
      expect(status().map(({ state }) => state)).toEqual(["cooling", "cooling", "cooling", "ready", "ready"]);
    });

    it("cools an account for five minutes at most, whatever wait its 503 names", async () => {
      const { a, ask, order } = await start();
      a.once(faults.error({ status: 503, headers: { "retry-after": "86400" } }));
      await ask();
      pass(5 * MINUTE_MS - 1);
      await ask();
      pass(1);
      await ask();
      expect(order()).toBe("abba");
    });

    it("counts a turn's own retries once, and another turn's failure as a repeat", async () => {
      const { a, ask, status } = await start({ accounts: ["a"], limits: { maxSends: 4 } });
      a.always(faults.error(errors.serverError()));
      for (const expectedSeconds of [20, 40]) {
        await whileTimePasses(ask());
        expect((status()[0].until - Date.now()) / 1000).toSatisfy(
          (s) => s > expectedSeconds / 2 && s <= expectedSeconds,
        );
        pass(1);
      }
    });
  });

  it.each([40_000, -HOUR_MS, 24 * HOUR_MS])(
    "keeps a 12 s limit for 12 s when the wall clock steps %i ms",
    async (ms) => {
      const { a, ask, order, status } = await start();
      a.once(faults.error(errors.rateLimited(12)));
      await ask();
      stepWallClock(ms);
      pass(11_999);
      await ask();
      expect(status()[0].until).toBe(Date.now() + 1);
      pass(1);
      await ask();
      expect(order()).toBe("abba");
    },
  );

  it("ends a usage limit whose reset passed while the machine slept", async () => {
    const { a, ask } = await start({ accounts: ["a"] });
    a.once(faults.error(errors.spent()));
    await ask();
    stepWallClock(2 * HOUR_MS);
    expect((await ask()).text).toBe("Hello from a.");
  });

  describe("an account's status", () => {
    it("has its last success and failure, and marks a refused key until it has worked again", async () => {
      const { a, ask, status } = await start({ accounts: ["a"] });
      const failedAt = Date.now();
      a.once(faults.error(errors.unauthorized()));
      await ask();
      pass(MINUTE_MS);
      const lastFailure = { at: failedAt, reason: "unauthorized", status: 401 };
      expect(status()[0]).toMatchObject({ credentialsRefused: true, lastFailure, lastSuccessAt: undefined });
      await ask();
      expect(status()[0]).toMatchObject({ credentialsRefused: false, lastFailure, lastSuccessAt: Date.now() });
    });

    it("does not give a cooldown's end as that of a pause", async () => {
      const { a, ask, status, gateway } = await start();
      a.once(faults.error(errors.serverError()));
      await ask();
      gateway.pool.setPaused("a", true);
      const cooldowns = [{ cause: "server_error", until: Date.now() + 20_000 }];
      expect(status()[0]).toMatchObject({ state: "paused", cause: undefined, until: undefined, cooldowns });
    });

    it("keeps the quota reading when a cooldown is cleared", async () => {
      const { a, ask, status, gateway } = await start();
      a.once(faults.error({ ...errors.rateLimited(60), headers: { "x-codex-primary-used-percent": "97" } }));
      await ask();
      gateway.pool.clearCooldown("a");
      expect(status()[0]).toMatchObject({ state: "resting", cooldowns: [], quota: [{ usedPercent: 97 }] });
      expect((await ask()).text).toBe("Hello from b.");
    });
  });
});
