import { generates } from "@turnpike/core";
import fc from "fast-check";
import { crowdedSchedules, type Schedule, schedules, schedulesWithOperators } from "./schedule.js";
import { simulate } from "./simulate.js";
import { socketSchedules } from "./sockets/schedule.js";
import { simulateSockets } from "./sockets/simulate.js";

type Count = (name: string) => void;

/** Each kind of schedule, as a property that plays one and counts what it covered. */
export const KINDS = {
  plain: (count: Count) => fc.asyncProperty(schedules, (schedule) => play(schedule, count)),
  operators: (count: Count) => fc.asyncProperty(schedulesWithOperators, (schedule) => play(schedule, count)),
  crowds: (count: Count) => fc.asyncProperty(crowdedSchedules, (schedule) => play(schedule, count)),
  sockets: (count: Count) =>
    fc.asyncProperty(socketSchedules, async (schedule) => {
      const { happened } = await simulateSockets(schedule);
      for (const name of ["schedules", ...happened]) count(name);
    }),
};

export type Kind = keyof typeof KINDS;

export interface Batch {
  readonly kind: Kind;
  readonly seed: number;
  readonly count: number;
  /** From a failure's report. It leads straight to the shrunk schedule. */
  readonly path?: string | undefined;
  /** Default: yes. */
  readonly shrinks?: boolean;
}

export interface Findings {
  /** What was covered: schedules, turns by their outcome, and sends by their fault and their body. */
  readonly tally: Record<string, number>;
  readonly failure: { readonly violation: string; readonly path: string; readonly schedule: string } | undefined;
}

/** Runs a batch of schedules, and shrinks the first that breaks a promise. */
export async function search({ kind, seed, count, path = "", shrinks = true }: Batch): Promise<Findings> {
  const tally: Record<string, number> = {};
  const add = (name: string): void => {
    tally[name] = (tally[name] ?? 0) + 1;
  };
  const options = { seed, path, numRuns: count, unbiased: true, endOnFailure: path !== "" || !shrinks };
  const result = await fc.check(KINDS[kind](add) as fc.IAsyncProperty<[unknown]>, options);
  if (!result.failed) return { tally, failure: undefined };
  const schedule = JSON.stringify(result.counterexample?.[0]);
  return {
    tally,
    failure: { violation: String(result.errorInstance), path: result.counterexamplePath ?? "", schedule },
  };
}

async function play(schedule: Schedule, count: Count): Promise<void> {
  const { turns } = await simulate(schedule);
  count("schedules");
  for (const { outcome, sends, parent, call, rows, session, wasOvertaken } of turns.values()) {
    count(`turns ${outcome}`);
    if (wasOvertaken) count("turns that waited behind another client");
    if (!call.streams) count(`${call.kind} calls ${outcome}`);
    if (rows[0]?.failure?.blame === "client" && rows[0].failure.status === 429) count("turns over budget");
    if (outcome === "completed" && sends.length > 1) count("turns completed after a fault");
    for (const { fault, isDelta, hedge, isAnswered, model, wasSlow } of sends) {
      if (wasSlow) count("slow answers that were waited for");
      if (hedge) count(isAnswered ? "hedges that won" : "hedges that lost");
      if (isAnswered && generates(call) && model !== session.model) count("answers from a fallback");
      count(`sends ${fault ?? "without a fault"}`);
      if (isDelta) count(parent ? "deltas of the client's own" : "deltas made from a full input");
      else if (parent && !fault && generates(call)) count("follow-ups rebuilt from history");
    }
  }
}
