import type { AttemptSummary, Logger, TurnObserver, TurnSummary } from "@turnpike/core";
import { refusalOf } from "../refusal-codes.js";
import { wasSaved } from "../was-saved.js";
import { RefusalLogLimit } from "./refusal-log-limit.js";

export interface TurnLogger extends TurnObserver {
  /** Writes the line for refusals that have had none yet. Call it before the process ends. */
  flush(): void;
}

/**
 * Logs one line when a turn ends: a warning if it failed through no fault of the client's, else `info`.
 * Refusals get a line too, up to a bound.
 */
export function logTurns(logger: Logger): TurnLogger {
  const limit = new RefusalLogLimit(logger);
  return {
    ended(summary) {
      const refusal = refusalOf(summary);
      if (refusal && !limit.allows(summary.id, refusal)) return;
      const level = summary.outcome === "failed" && summary.failure?.blame !== "client" ? "warn" : "info";
      logger[level]({ turn: turnFields(summary) }, "turn");
    },
    refused({ id, via, clientId: client, failure }) {
      if (limit.allows(id, failure)) logger.info({ refusal: { id, via, client, failure } }, "refusal");
    },
    flush: () => limit.flush(),
  };
}

// One nested object, because pino encodes each top-level field by itself, which takes longer.
function turnFields(summary: TurnSummary): object {
  return {
    id: summary.id,
    call: summary.call,
    via: summary.via,
    connection: summary.connectionId,
    client: summary.clientId,
    team: summary.team,
    account: summary.accountId,
    model: summary.model,
    outcome: summary.outcome,
    saved: wasSaved(summary) || undefined,
    waitedMs: summary.waitedMs || undefined,
    firstOutputMs: summary.firstOutputMs,
    durationMs: summary.durationMs,
    tokens: summary.tokens,
    estimated: summary.estimated || undefined,
    cost: summary.cost,
    listPriced: summary.listPriced,
    unpriced: summary.unpriced,
    failure: summary.failure,
    attempts: summary.attempts.map((attempt) => attemptFields(attempt, summary)),
  };
}

function attemptFields(attempt: AttemptSummary, { startedAt, durationMs }: TurnSummary): object {
  return {
    account: attempt.accountId,
    transport: attempt.transport,
    socket: attempt.socket,
    deflate: attempt.deflate,
    body: attempt.body,
    bodyBytes: attempt.bodyBytes,
    droppedFields: attempt.droppedFields,
    startMs: attempt.startedAt - startedAt,
    durationMs: (attempt.endedAt ?? startedAt + durationMs) - attempt.startedAt,
    upstreamRequestId: attempt.upstreamRequestId,
    failure: attempt.failure,
  };
}
