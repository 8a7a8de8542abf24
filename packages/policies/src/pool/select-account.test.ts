import { compose, placeTurn, TurnFailure } from "@turnpike/core";
import { fakeAccount, fakeUpstream, textResponse, turnFor, watch, withVirtualTime } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { AccountPool, noReplayAfterOutput, recoverFirstFrame, selectAccount } from "../index.js";

function setUp(accounts, script = () => []) {
  const upstream = fakeUpstream(script);
  const pool = new AccountPool({ accounts });
  const handler = compose(recoverFirstFrame(), selectAccount(pool), noReplayAfterOutput())(upstream.handler);
  let sessions = 0;
  const send = (placement = {}, body = {}) =>
    watch(handler(placeTurn(turnFor({ prompt_cache_key: `session ${sessions++}`, ...body }), placement)));
  return { pool, send, order: () => upstream.turns.map(({ account }) => account.id).join("") };
}

const named = (ids) => (account) => ids.includes(account.id);
const limited = (retryAfterMs) =>
  new TurnFailure({ blame: "account", reason: "rate_limited", phase: "response", message: "No.", retryAfterMs });

describe("a turn's placement", () => {
  it("keeps it to the only accounts that can serve it, and breaks a tie only within a priority", () => {
    const { send, order } = setUp([fakeAccount("a"), fakeAccount("b"), fakeAccount("c", { priority: 1 })]);
    send({ only: named("c") });
    send({ prefer: named("b") });
    send({ prefer: named("b") });
    send({ prefer: named("c") });
    expect(order()).toBe("cbba");
  });

  it("waits for a full account that is worth it, and moves when the wait runs out", () =>
    withVirtualTime(async (time) => {
      const { send, order } = setUp([fakeAccount("a", { maxConcurrent: 1 }), fakeAccount("b")]);
      const [first] = [1, 2, 3].map(() => send({ waitFor: "a" }));
      await time.advance(300);
      first.cancel();
      await time.advance(29_699);
      expect(order()).toBe("aa");
      await time.advance(1);
      expect(order()).toBe("aab");
    }));
});

describe("waiting", () => {
  it("wakes as few turns for a free slot with 2,000 waiting as with 5, and leaves no timer", () =>
    withVirtualTime(async (time) => {
      const wokenWith = async (waiting) => {
        let looks = 0;
        const { send } = setUp([fakeAccount("a", { maxConcurrent: 1 })]);
        const turns = Array.from({ length: waiting + 1 }, () => send({ only: () => ++looks > 0 }));
        looks = 0;
        turns[0].cancel();
        await time.advance(0);
        for (const turn of turns) turn.cancel();
        return looks;
      };
      expect([await wokenWith(5), await wokenWith(2000), time.pendingTimers]).toEqual([2, 2, 0]);
    }));

  it("does not keep one model's turns behind those that wait out another's rate limit", () =>
    withVirtualTime(async (time) => {
      const { send } = setUp([fakeAccount("a")], ({ request }) =>
        request.model === "x" ? limited(5000) : textResponse("hi"),
      );
      send({}, { model: "x" });
      const other = send({}, { model: "y" });
      await time.advance(0);
      expect(other.types.at(-1)).toBe("response.completed");
    }));

  it("does not slow one model's queue for another's rate limit", () =>
    withVirtualTime(async (time) => {
      const { send, order } = setUp([fakeAccount("a", { maxConcurrent: 3 })], ({ request }) =>
        request.model === "x" ? limited(41_000) : [],
      );
      send({}, { model: "x" });
      const [first] = [1, 2, 3, 4].map(() => send({}, { model: "y" }));
      first.cancel();
      await time.advance(0);
      expect(order()).toHaveLength(5);
    }));

  it("lets a turn go to an account that is resumed, from behind one that cannot use it", () =>
    withVirtualTime(async (time) => {
      const { pool, send, order } = setUp([fakeAccount("a", { maxConcurrent: 1 }), fakeAccount("b")]);
      pool.setPaused("b", true);
      for (const placement of [{}, { only: named("a") }, {}]) send(placement);
      pool.setPaused("b", false);
      await time.advance(0);
      expect(order()).toBe("ab");
    }));

  it("ends with 429 for a turn that one account limits again and again", () =>
    withVirtualTime(async (time) => {
      const { send, order } = setUp([fakeAccount("a")], () => limited(1));
      const turn = send();
      await time.advance(30_000);
      expect([turn.failure?.reason, order().length]).toEqual(["rate_limited", 8]);
    }));
});

it("keeps a bounded list of cooldowns, however many model names a client makes up", () => {
  const lacks = new TurnFailure({ blame: "account", reason: "model_unsupported", phase: "response", message: "No." });
  const { pool, send } = setUp([fakeAccount("a")], ({ request }) => (request.model === "x" ? limited(60_000) : lacks));
  send({}, { model: "x" });
  for (let model = 0; model < 200; model++) send({}, { model: `made-up-${model}` });
  const { cooldowns } = pool.status()[0];
  expect([cooldowns.length, cooldowns[0].model]).toEqual([64, "x"]);
});

describe("selectAccount alone", () => {
  const failure = (facts) => new TurnFailure({ blame: "upstream", phase: "response", message: "It failed.", ...facts });
  const MINUTE = 60_000;
  const setUp = (script, accounts = [fakeAccount("a"), fakeAccount("b", { priority: 1 })]) => {
    const upstream = fakeUpstream(script);
    const handler = selectAccount(new AccountPool({ accounts }))(upstream.handler);
    let sessions = 0;
    return () => {
      watch(handler(turnFor({ prompt_cache_key: `session ${sessions++}` })));
      return upstream.turns.at(-1).account.id;
    };
  };
  const failsOnA = (facts) => (turn) =>
    turn.account.id === "a" ? failure({ blame: "account", ...facts }) : textResponse("hello");

  it("takes the least loaded of equal accounts", () => {
    const choose = setUp(
      (turn) => (turn.account.id === "a" ? [] : textResponse("hello")),
      [fakeAccount("a"), fakeAccount("b")],
    );
    expect([choose(), choose(), choose()]).toEqual(["a", "b", "b"]);
  });

  it("tries a disabled account again after a minute, then after two", () =>
    withVirtualTime(async (time) => {
      const choose = setUp(failsOnA({ reason: "unauthorized" }));
      const chosen = [];
      for (const waitMs of [0, MINUTE - 1, 2, 2 * MINUTE - 1, 2]) {
        await time.advance(waitMs);
        chosen.push(choose());
      }
      expect(chosen.join("")).toBe("ababa");
    }));

  it("lets one turn in ten minutes check an account whose reset is six days off", () =>
    withVirtualTime(async (time) => {
      const spent = failsOnA({ reason: "spent", resetsAt: Date.now() + 6 * 24 * 60 * MINUTE });
      let hasRecovered = false;
      const choose = setUp((turn) => (hasRecovered ? textResponse("hello") : spent(turn)));
      const chosen = [choose(), choose()];
      await time.advance(10 * MINUTE);
      chosen.push(choose(), choose());
      hasRecovered = true;
      await time.advance(10 * MINUTE);
      expect([...chosen, choose(), choose()].join("")).toBe("ababaa");
    }));
});
