import { propagation, ROOT_CONTEXT, type Span, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import type { AttemptSummary, FailureSummary, TurnSummary } from "@turnpike/core";
import { wasSaved } from "../was-saved.js";

export function recordSpans(summary: TurnSummary, traceparent: string | undefined): void {
  // Looked up each time, because the host may register or replace its provider later.
  const tracer = trace.getTracer("turnpike");
  const caller = propagation.extract(ROOT_CONTEXT, { traceparent });
  const span = tracer.startSpan("turn", { kind: SpanKind.SERVER, startTime: summary.startedAt }, caller);
  if (!span.isRecording()) return;

  const endedAt = summary.startedAt + summary.durationMs;
  const parent = trace.setSpan(caller, span);
  for (const attempt of summary.attempts) {
    const child = tracer.startSpan("attempt", { kind: SpanKind.CLIENT, startTime: attempt.startedAt }, parent);
    describeAttempt(child, attempt);
    child.end(attempt.endedAt ?? endedAt);
  }
  describeTurn(span, summary);
  span.end(endedAt);
}

function describeTurn(span: Span, summary: TurnSummary): void {
  span.setAttributes({
    "gen_ai.request.model": summary.model,
    "gen_ai.usage.input_tokens": summary.tokens.input,
    "gen_ai.usage.output_tokens": summary.tokens.output,
    "turnpike.request_id": summary.id,
    "turnpike.call": summary.call,
    "turnpike.via": summary.via,
    "turnpike.client": summary.clientId,
    "turnpike.team": summary.team,
    "turnpike.account": summary.accountId,
    "turnpike.outcome": summary.outcome,
    "turnpike.saved": wasSaved(summary),
    "turnpike.waited_ms": summary.waitedMs,
    "turnpike.first_output_ms": summary.firstOutputMs,
  });
  if (summary.failure) describeFailure(span, summary.failure);
}

function describeAttempt(span: Span, attempt: AttemptSummary): void {
  span.setAttributes({
    "turnpike.account": attempt.accountId,
    "turnpike.transport": attempt.transport,
    "turnpike.socket": attempt.socket,
    "turnpike.deflate": attempt.deflate,
    "turnpike.body": attempt.body,
    "turnpike.body_bytes": attempt.bodyBytes,
    "turnpike.upstream_request_id": attempt.upstreamRequestId,
  });
  if (attempt.outputAt !== undefined) span.addEvent("first output", attempt.outputAt);
  if (attempt.failure) describeFailure(span, attempt.failure);
}

function describeFailure(span: Span, { reason, blame, phase, status, message }: FailureSummary): void {
  span.setAttributes({
    "error.type": reason,
    "turnpike.blame": blame,
    "turnpike.phase": phase,
    "turnpike.status": status,
  });
  span.setStatus({ code: SpanStatusCode.ERROR, message: message ?? reason });
}
