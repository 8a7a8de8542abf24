import { TurnFailure } from "@turnpike/core";
import { collect, fakeUpstream, textResponse, turnFor, watch, withVirtualTime } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { RetryBudget, recoverFirstFrame } from "../index.js";

const failure = (facts) => new TurnFailure({ blame: "upstream", phase: "response", message: "It failed.", ...facts });
const [, , ...output] = textResponse("hello");
const firstOutput = output.find(({ type }) => type.endsWith(".delta"));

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
