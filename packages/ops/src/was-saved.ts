import type { TurnSummary } from "@turnpike/core";

/** Whether an attempt failed and the client got its answer all the same. */
export function wasSaved({ outcome, attempts }: TurnSummary): boolean {
  return (outcome === "completed" || outcome === "incomplete") && attempts.some(({ failure }) => failure !== undefined);
}
