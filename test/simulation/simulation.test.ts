import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { BREAKS, SIGNALS } from "./faults.js";
import { schedules } from "./schedule.js";
import { search } from "./search.js";
import { simulate } from "./simulate.js";

const seenTooRarely = (tally, names) => names.filter((name) => !(tally[name] >= 10));

describe("the default pipeline, simulated", () => {
  it("keeps its six promises through every kind of fault and ending", async () => {
    const { tally, failure } = await search({ kind: "plain", seed: 1, count: 2000 });
    expect(failure).toBeUndefined();
    const covered = [
      ...[...BREAKS.filter((fault) => fault !== "slow"), ...Object.keys(SIGNALS)].map((fault) => `sends ${fault}`),
      ...["completed", "completed after a fault", "incomplete", "failed", "cancelled"].map(
        (ending) => `turns ${ending}`,
      ),
      ...["compact", "retrieve", "delete"].flatMap((call) => [`${call} calls completed`, `${call} calls failed`]),
      "slow answers that were waited for",
      "turns over budget",
      "deltas of the client's own",
      "deltas made from a full input",
      "follow-ups rebuilt from history",
    ];
    expect(seenTooRarely(tally, covered)).toEqual([]);
  });

  it("keeps them with hedging, a fallback model and redaction on", async () => {
    const { tally, failure } = await search({ kind: "operators", seed: 4, count: 1000 });
    expect(failure).toBeUndefined();
    const covered = ["hedges that won", "hedges that lost", "answers from a fallback"];
    expect(seenTooRarely(tally, covered)).toEqual([]);
  });

  it("starves no client in a crowd", async () => {
    const { tally, failure } = await search({ kind: "crowds", seed: 1, count: 200 });
    expect(failure).toBeUndefined();
    expect(seenTooRarely(tally, ["turns that waited behind another client"])).toEqual([]);
  });

  it("keeps them on lanes, with steers, injects and interrupts that cross an ending", async () => {
    const { tally, failure } = await search({ kind: "sockets", seed: 1, count: 600 });
    expect(failure).toBeUndefined();
    const covered = [
      ...["steer", "inject", "interrupt"].map((frame) => `response.${frame} frames that crossed an ending`),
      ...["steers", "injects"].flatMap((frames) => [`${frames} used`, `${frames} handed back`]),
      "successors",
      "follow-ups on lanes",
      "turns on lanes that failed",
    ];
    expect(seenTooRarely(tally, covered)).toEqual([]);
  });

  it("plays a schedule the same way every time", async () => {
    const rowsOf = async (schedule) => [...(await simulate(schedule)).turns.values()].map(({ rows }) => rows);
    for (const schedule of fc.sample(schedules, { seed: 2, numRuns: 50 })) {
      expect(await rowsOf(schedule)).toEqual(await rowsOf(schedule));
    }
  });
});
