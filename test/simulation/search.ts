import { generates } from "@turnpike/core";
import fc from "fast-check";
import { schedules, schedulesWithOperators } from "./schedule.js";
import { simulate } from "./simulate.js";

export interface Batch {
  readonly seed: number;
  readonly count: number;
  /** From a failure's report. It leads straight to the shrunk schedule. */
  readonly path?: string | undefined;
}

export interface Findings {
  /** What was covered: schedules, turns by their outcome, and sends by their fault and their body. */
  readonly tally: Record<string, number>;
  readonly failure: { readonly violation: string; readonly path: string; readonly schedule: string } | undefined;
}

/** Runs a batch of schedules, and shrinks the first that breaks a promise. Every fourth seed has the optional operators on. */
export async function search({ seed, count, path = "" }: Batch): Promise<Findings> {
  const tally: Record<string, number> = {};
  const add = (name: string): void => {
    tally[name] = (tally[name] ?? 0) + 1;
  };
  const property = fc.asyncProperty(seed % 4 === 0 ? schedulesWithOperators : schedules, async (schedule) => {
    const { turns } = await simulate(schedule);
    add("schedules");
    for (const { outcome, sends, parent, call, rows, session } of turns.values()) {
      add(`turns ${outcome}`);
      if (!call.streams) add(`${call.kind} calls ${outcome}`);
      if (rows[0]?.failure?.blame === "client" && rows[0].failure.status === 429) add("turns over budget");
      if (outcome === "completed" && sends.length > 1) add("turns completed after a fault");
      for (const { fault, isDelta, hedge, isAnswered, model } of sends) {
        if (hedge) add(isAnswered ? "hedges that won" : "hedges that lost");
        if (isAnswered && generates(call) && model !== session.model) add("answers from a fallback");
        add(`sends ${fault ?? "without a fault"}`);
        if (isDelta) add(parent ? "deltas of the client's own" : "deltas made from a full input");
        else if (parent && !fault && generates(call)) add("follow-ups rebuilt from history");
      }
    }
  });
  const result = await fc.check(property, { seed, path, numRuns: count, unbiased: true, endOnFailure: path !== "" });
  if (!result.failed) return { tally, failure: undefined };
  const schedule = JSON.stringify(result.counterexample?.[0]);
  return {
    tally,
    failure: { violation: String(result.errorInstance), path: result.counterexamplePath ?? "", schedule },
  };
}
