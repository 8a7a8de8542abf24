import { compose, TurnEvent, TurnFailure } from "@turnpike/core";
import {
  collect,
  fakeAccount,
  fakeUpstream,
  routedTurnFor,
  textResponse,
  turnFor,
  watch,
  withVirtualTime,
} from "@turnpike/testkit";
import { merge, retry } from "rxjs";
import { describe, expect, it } from "vitest";
import {
  AccountPool,
  completedGate,
  deadline,
  failOnSilence,
  negotiateDeflate,
  noReplayAfterOutput,
  RetryBudget,
  recoverFirstFrame,
  selectAccount,
} from "./index.js";

const failure = (facts) => new TurnFailure({ blame: "upstream", phase: "response", message: "It failed.", ...facts });
const [created, inProgress, ...output] = textResponse("hello");
const firstOutput = output.find(({ type }) => type.endsWith(".delta"));
const MINUTE = 60_000;

describe("completedGate alone", () => {
  it("fails a stream that ends without a terminal event", async () => {
    const upstream = fakeUpstream([created]);
    const result = collect(completedGate()(upstream.handler)(turnFor()));
    upstream.sends[0].end();
    await expect(result).rejects.toMatchObject({ blame: "socket", reason: "broken" });
  });

  it("passes a whole response on untouched", async () => {
    const events = textResponse("hello");
    const passed = await collect(completedGate()(fakeUpstream(events).handler)(turnFor()));
    expect(passed.every((event, index) => event === events[index]) && passed.length).toBe(events.length);
  });

  it("fills the output in the items' own order, and gives an empty list where there were none", async () => {
    const done = (output_index) => ({ type: "response.output_item.done", output_index, item: { id: output_index } });
    const outputOf = async (...steps) => {
      const upstream = fakeUpstream([...steps, { type: "response.completed", response: { id: "r" } }]);
      return (await collect(completedGate()(upstream.handler)(turnFor()))).at(-1).response.get("output");
    };
    expect(await outputOf(done(1), done(0))).toEqual([{ id: 0 }, { id: 1 }]);
    expect(await outputOf()).toEqual([]);
  });
});

describe("noReplayAfterOutput alone", () => {
  it("holds the preamble until output, and counts an unknown event as output", () => {
    const upstream = fakeUpstream([created, { type: "codex.rate_limits" }]);
    const turn = turnFor();
    const seen = watch(noReplayAfterOutput()(upstream.handler)(turn));
    expect([seen.types, turn.record.committed]).toEqual([[], false]);
    upstream.emit({ type: "response.novelty" });
    expect([seen.types, turn.record.committed]).toEqual([
      ["response.created", "codex.rate_limits", "response.novelty"],
      true,
    ]);
    seen.cancel();
    expect(upstream.cancellations).toBe(1);
  });

  it("turns a bare retry() after output into one terminal event", async () => {
    const upstream = fakeUpstream([created, inProgress, firstOutput, failure()]);
    const events = await collect(noReplayAfterOutput()(upstream.handler)(turnFor()).pipe(retry()));
    expect([events.length, events.at(-1).failure.phase, upstream.sends.length]).toEqual([4, "output", 1]);
  });

  it("stops a bare retry() before output at eight sends", async () => {
    const upstream = fakeUpstream([created, failure()]);
    const events = await collect(noReplayAfterOutput()(upstream.handler)(turnFor()).pipe(retry()));
    expect([events.map(({ type }) => type), upstream.sends.length]).toEqual([["error"], 8]);
  });

  it("refuses a second send of a turn while the first runs, and names forkTurn", () => {
    const upstream = fakeUpstream();
    const events = noReplayAfterOutput()(upstream.handler)(turnFor());
    const seen = watch(merge(events, events));
    expect([upstream.sends.length, upstream.cancellations]).toEqual([1, 1]);
    expect(seen.failure.message).toContain("next(forkTurn(turn))");
  });
});

describe("recoverFirstFrame alone", () => {
  it("retries with at most 5 s of backoff, and leaves no timer", () =>
    withVirtualTime(async (time) => {
      const upstream = fakeUpstream(failure());
      const turn = turnFor();
      turn.record.maxSends = 100;
      const seen = watch(recoverFirstFrame()(upstream.handler)(turn));
      await time.advance(49);
      expect(upstream.sends).toHaveLength(1);
      await time.advance(4960);
      expect([seen.failure?.reason, time.pendingTimers]).toEqual(["server_error", 0]);
      expect(upstream.sends.length).toBeGreaterThan(5);
    }));

  it("does not retry after output, or without budget", async () => {
    const afterOutput = fakeUpstream([firstOutput, failure()]);
    await expect(collect(recoverFirstFrame()(afterOutput.handler)(turnFor()))).rejects.toMatchObject({
      phase: "output",
    });
    const broke = fakeUpstream(failure());
    await expect(
      collect(recoverFirstFrame({ budget: new RetryBudget({ burst: 0 }) })(broke.handler)(turnFor())),
    ).rejects.toThrow();
    expect([afterOutput.sends.length, broke.sends.length]).toEqual([1, 1]);
  });

  it("cancels its backoff when the client leaves", () =>
    withVirtualTime((time) => {
      const seen = watch(recoverFirstFrame()(fakeUpstream(failure()).handler)(turnFor()));
      expect(time.pendingTimers).toBe(1);
      seen.cancel();
      expect(time.pendingTimers).toBe(0);
    }));
});

describe("negotiateDeflate alone", () => {
  it("remembers a refusal for a while, and then offers again", () =>
    withVirtualTime(async (time) => {
      const refusal = failure({ blame: "route", reason: "upgrade_blocked", phase: "handshake", status: 400 });
      const upstream = fakeUpstream(refusal, textResponse("hello"));
      const handler = negotiateDeflate({ rememberMs: MINUTE })(upstream.handler);
      for (const waitMs of [0, MINUTE - 1, 2]) {
        await time.advance(waitMs);
        await collect(handler(routedTurnFor()));
      }
      expect(upstream.turns.map(({ offersDeflate }) => offersDeflate)).toEqual([true, false, false, true]);
    }));
});

describe("selectAccount alone", () => {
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

describe("the timers", () => {
  const timed = (upstream, turn = turnFor()) => watch(compose(deadline(), failOnSilence())(upstream.handler)(turn));

  it("start the wait for a first event when the upload ends", () =>
    withVirtualTime(async (time) => {
      const upstream = fakeUpstream();
      const seen = timed(upstream);
      await time.advance(5.5 * MINUTE);
      upstream.emit(TurnEvent.uploaded);
      await time.advance(MINUTE - 1);
      expect(seen.failure).toBeUndefined();
      await time.advance(1);
      expect([seen.failure?.reason, seen.types, time.pendingTimers]).toEqual(["timeout", [], 0]);
    }));

  it("do not count a pause as the upstream's silence, though the deadline does", () =>
    withVirtualTime(async (time) => {
      const turn = turnFor();
      const seen = timed(fakeUpstream([created]), turn);
      turn.flow.pause();
      await time.advance(55 * MINUTE);
      turn.flow.resume();
      await time.advance(5 * MINUTE);
      expect(seen.failure?.reason).toBe("deadline");
    }));
});
