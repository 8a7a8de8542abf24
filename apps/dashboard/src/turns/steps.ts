import type { AttemptSummary } from "@turnpike/core";
import type { TurnView } from "../../api.js";
import type { Tone } from "../parts/badge.js";

/** A gap that is shorter than this is the gateway's own work, not a wait. */
const LEAST_WAIT_MS = 20;
const WAITS = { overload: "Waiting for a busy gateway", limits: "Waiting under the key's or team's limits" };

/** A stretch of a turn's time, in Unix milliseconds. */
export interface Span {
  readonly name: string;
  readonly tone: Tone;
  readonly from: number;
  readonly to: number;
}

/** One line of the timeline: an attempt with its stages, or one span outside any attempt. */
export interface Step {
  readonly attempt?: AttemptSummary;
  readonly spans: readonly Span[];
}

/** From the request's first byte to the end, or to now. */
export function extentOf({ startedAt, durationMs, delivery }: TurnView): { from: number; to: number } {
  return { from: startedAt - delivery.uploadMs - delivery.queuedMs, to: startedAt + durationMs };
}

/** Accounts for all of a turn's time. */
export function stepsOf(turn: TurnView): Step[] {
  const extent = extentOf(turn);
  const steps: Step[] = [];
  let reachedAt = extent.from;
  const passTime = (name: string, to: number): void => {
    if (to - reachedAt >= LEAST_WAIT_MS) steps.push({ spans: [{ name, tone: "plain", from: reachedAt, to }] });
    reachedAt = Math.max(reachedAt, to);
  };

  passTime("Upload from the client", extent.from + turn.delivery.uploadMs);
  passTime("Queued behind the socket's previous turn", turn.startedAt);
  for (const { cause, endedAt = extent.to } of turn.delivery.waits ?? []) passTime(WAITS[cause], endedAt);
  const waiting = turn.waitedMs > reachedAt - turn.startedAt ? "Waiting for an account" : "Waiting in the gateway";
  for (const attempt of turn.attempts) {
    passTime(waiting, attempt.startedAt);
    const endedAt = attempt.endedAt ?? extent.to;
    steps.push({ attempt, spans: stagesOf(attempt, endedAt, toneOfOutput(attempt, turn)) });
    reachedAt = Math.max(reachedAt, endedAt);
  }
  passTime(turn.attempts.some(({ outputAt }) => outputAt) ? "Finishing in the gateway" : waiting, extent.to);
  return steps;
}

/** A stage whose start the transport did not report counts with the one before it. */
function stagesOf(attempt: AttemptSummary, endedAt: number, outputTone: Tone): Span[] {
  const { startedAt, connectedAt, sentAt, outputAt, failure } = attempt;
  const skipsConnect = connectedAt === undefined && (sentAt ?? outputAt) !== undefined;
  const starts: [name: string, tone: Tone, from: number | undefined][] = [
    ["connect", "warn", skipsConnect ? undefined : startedAt],
    ["send", "plain", skipsConnect ? startedAt : connectedAt],
    ["wait for output", "info", sentAt],
    ["streaming", outputTone, outputAt],
  ];
  const stages = starts.flatMap(([name, tone, from]) => (from === undefined ? [] : { name, tone, from }));
  return stages.map((stage, index) => {
    const next = stages[index + 1];
    return { ...stage, to: next?.from ?? endedAt, tone: failure && !next ? "bad" : stage.tone };
  });
}

/** Green is for output that ended well, or is still coming. */
function toneOfOutput({ failure }: AttemptSummary, { outcome }: TurnView): Tone {
  if (failure || outcome === "failed") return "bad";
  return outcome === "completed" || outcome === "running" ? "good" : "warn";
}
