import type { TurnObserver } from "@turnpike/core";

type RecordSpans = typeof import("./record-spans.js").recordSpans;

/**
 * Gives the process's OpenTelemetry provider a span for each turn, under the client's `traceparent`, and one for each
 * attempt. They are made when the turn ends, from its recorded times. Without a provider nothing is built.
 */
export function traceTurns(): TurnObserver {
  let record: RecordSpans | undefined;
  return {
    ended(summary, { headers: { traceparent } }) {
      if (record) return record(summary, traceparent);
      void import("./record-spans.js").then(({ recordSpans }) => {
        record = recordSpans;
        record(summary, traceparent);
      });
    },
  };
}
