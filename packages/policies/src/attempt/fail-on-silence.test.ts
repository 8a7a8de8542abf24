import { fakeUpstream, turnFor, watch } from "@turnpike/testkit";
import { expect, it, onTestFinished, vi } from "vitest";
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
