import { compose, TurnEvent } from "@turnpike/core";
import { fakeUpstream, textResponse, turnFor, watch, withVirtualTime } from "@turnpike/testkit";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { deadline } from "../index.js";
import { failOnSilence } from "./fail-on-silence.js";

it("reads what arrived during a stall of the process before it calls the upstream silent", () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const clock = vi.spyOn(performance, "now").mockReturnValue(0);
  onTestFinished(() => {
    clock.mockRestore();
    vi.useRealTimers();
  });
  const upstream = fakeUpstream();
  const seen = watch(failOnSilence({ idleMs: 1000 })(upstream.handler)(turnFor()));
  clock.mockReturnValue(5000);
  vi.advanceTimersByTime(1000);
  upstream.emit({ type: "response.created", response: { id: "resp_1" } });
  vi.advanceTimersByTime(250);
  expect([seen.failure, seen.types]).toEqual([undefined, ["response.created"]]);
});

describe("the timers", () => {
  const [created] = textResponse("hello");
  const MINUTE = 60_000;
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
