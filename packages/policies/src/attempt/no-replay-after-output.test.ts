import { TurnFailure } from "@turnpike/core";
import { collect, fakeUpstream, textResponse, turnFor, watch } from "@turnpike/testkit";
import { merge, retry } from "rxjs";
import { describe, expect, it } from "vitest";
import { noReplayAfterOutput } from "../index.js";

const failure = (facts) => new TurnFailure({ blame: "upstream", phase: "response", message: "It failed.", ...facts });
const [created, inProgress, ...output] = textResponse("hello");
const firstOutput = output.find(({ type }) => type.endsWith(".delta"));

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
