import {
  type Delivery,
  type RefusalSummary,
  summarizeAttempt,
  summarizeModel,
  type Turn,
  type TurnSummary,
} from "@turnpike/core";
import type { TurnView } from "@turnpike/dashboard/api";
import { wasSaved } from "../was-saved.js";

const NOTHING_YET = { saved: false, failure: undefined, tokens: undefined, estimated: false, cost: undefined };

export function viewEnded(summary: TurnSummary, delivery: Delivery): TurnView {
  return { ...summary, delivery, saved: wasSaved(summary) };
}

export function viewRunning({ id, call, via, dialect, connectionId, client, forkOf, request, record }: Turn): TurnView {
  const { startedAt, waitingSince, delivery } = record;
  const attempts = record.allAttempts.map(summarizeAttempt);
  const answering = attempts.find(({ outputAt }) => outputAt !== undefined) ?? attempts.at(-1);
  const askedModel = summarizeModel(request.model);
  return {
    ...NOTHING_YET,
    id,
    call: call.kind,
    via,
    dialect,
    connectionId,
    clientId: client.id,
    team: client.team,
    forkOf,
    accountId: answering?.accountId,
    model: answering?.model ?? askedModel,
    askedModel,
    startedAt,
    firstOutputMs: answering?.outputAt && answering.outputAt - startedAt,
    waitedMs: waitingSince === undefined ? record.waitedMs : record.now() - waitingSince,
    waiting: waitingSince !== undefined,
    durationMs: record.now() - startedAt,
    outcome: "running",
    attempts,
    delivery,
  };
}

export function viewRefused({ id, at, via, clientId = "", failure, reply }: RefusalSummary): TurnView {
  return {
    ...NOTHING_YET,
    id,
    call: "unknown",
    via,
    connectionId: undefined,
    clientId,
    team: undefined,
    accountId: undefined,
    model: "",
    startedAt: at,
    firstOutputMs: undefined,
    waitedMs: 0,
    durationMs: 0,
    outcome: "refused",
    failure,
    attempts: [],
    delivery: { uploadMs: 0, queuedMs: 0, reply },
  };
}
