import type { FailureSummary } from "@turnpike/core";
import type { VNode } from "preact";
import { REASONS } from "../reasons.js";

export function Cause({ failure }: { failure: FailureSummary }): VNode {
  const { reason, blame, phase, status, code, type, message } = failure;
  const details = [status, type, code, `${blame}'s fault`, `${phase} phase`].filter(Boolean).join(", ");
  return (
    <>
      <strong class="failure">{REASONS[reason]}</strong> <span class="muted">({details})</span> {message}
    </>
  );
}
