import { errors, faults, type RequestFault } from "@turnpike/testkit";
import { chance, pick } from "./random.js";

const FAULTED_SHARE = 0.1;
/** Half of a turn's sends, so that an account can always serve it within its budget. */
const MAX_FAULTED_ATTEMPTS = 4;
/** More than the kernel buffers, so that a client which pauses holds up the upstream. */
const BULK = new Array(96).fill(JSON.stringify({ type: "response.reasoning_text.delta", delta: "x".repeat(65_536) }));

/** What goes wrong with one attempt, at the upstream or at the client. */
export interface Trouble {
  readonly name: string;
  readonly fault?: RequestFault;
  /** The upstream fails after output, so the turn cannot be saved. */
  readonly isFatal?: boolean;
  /** `silent` stops reading for good, and keeps its connection open. */
  readonly client?: "slow" | "gone" | "gone after output" | "silent";
}

const times = (count: number, trouble: Trouble): Trouble[] => new Array(count).fill(trouble);

/** Those that hold a turn up for seconds, or move megabytes, are rarer. */
const TROUBLES: readonly Trouble[] = [
  ...times(6, { name: "reset before any event", fault: faults.reset() }),
  ...times(6, { name: "reset after the preamble", fault: faults.reset("preamble") }),
  ...times(3, { name: "close after the preamble", fault: faults.close("preamble") }),
  ...times(6, { name: "429", fault: faults.error(errors.rateLimited(0.02)) }),
  ...times(3, {
    name: "500 in a stream",
    fault: faults.error(errors.serverError(), { after: "preamble", as: "failed" }),
  }),
  ...times(2, { name: "stall before any event", fault: faults.stall() }),
  ...times(2, { name: "stall after the preamble", fault: faults.stall("preamble") }),
  ...times(2, { name: "half-open before any event", fault: faults.halfOpen("request") }),
  ...times(2, { name: "half-open between turns", fault: faults.halfOpen("terminal") }),
  ...times(4, { name: "reset after output", fault: faults.reset("firstDelta"), isFatal: true }),
  ...times(2, { name: "close before the terminal event", fault: faults.close("output"), isFatal: true }),
  ...times(2, { name: "stall after output", fault: faults.stall("firstDelta"), isFatal: true }),
  ...times(4, { name: "slow client", client: "slow" }),
  ...times(1, { name: "slow client, 6 MiB", client: "slow", fault: faults.events(BULK, "firstDelta") }),
  ...times(3, { name: "client gone before output", client: "gone", fault: faults.stall("preamble") }),
  ...times(3, { name: "client gone after output", client: "gone after output", fault: faults.stall("firstDelta") }),
  ...times(1, { name: "client silent", client: "silent" }),
];

export const TROUBLE_NAMES: readonly string[] = [...new Set(TROUBLES.map(({ name }) => name))];

/** `attempt` counts from 1. */
export function troubleFor(tag: string, attempt: number): Trouble | undefined {
  if (attempt > MAX_FAULTED_ATTEMPTS || chance(tag, attempt, "faulted") >= FAULTED_SHARE) return undefined;
  return pick(TROUBLES, tag, attempt, "trouble");
}
