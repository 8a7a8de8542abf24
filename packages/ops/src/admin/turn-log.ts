import { ChurnMap, summarizeAttempt, type Turn, type TurnSummary } from "@turnpike/core";
import type { TurnFilter, TurnList, TurnView } from "@turnpike/dashboard/api";
import { wasSaved } from "../was-saved.js";

const KEPT_TURNS = 1000;
const MAX_MODEL_LENGTH = 128;

export interface TurnQuery {
  readonly show: TurnFilter;
  /** Part of a request id, connection id, client, account or model, in any case. */
  readonly search: string;
  readonly limit: number;
}

/** The running turns and the latest ended ones. Saved and failed turns are also kept apart, so that they last longer. */
export class TurnLog {
  readonly #running = new ChurnMap<Turn>();
  readonly #ended = { all: new Latest(), saved: new Latest(), failed: new Latest() };

  started(turn: Turn): void {
    this.#running.add(turn.id, turn);
  }

  ended(summary: TurnSummary, turn: Turn): void {
    this.#running.remove(turn.id);
    this.#ended.all.add(summary);
    if (wasSaved(summary)) this.#ended.saved.add(summary);
    else if (summary.outcome === "failed") this.#ended.failed.add(summary);
  }

  list({ show, search, limit }: TurnQuery): TurnList {
    const needle = search.trim().toLowerCase();
    const turns: TurnView[] = [];
    for (const turn of this.#views(show)) {
      const names = [
        turn.id,
        turn.connectionId,
        turn.clientId,
        turn.model,
        ...turn.attempts.map(({ accountId }) => accountId),
      ];
      if (names.some((name) => name?.toLowerCase().includes(needle)) && turns.push(turn) === limit) break;
    }
    return { running: this.#running.size, turns };
  }

  find(id: string): TurnView | undefined {
    for (const turn of this.#views("all")) if (turn.id === id) return turn;
    return undefined;
  }

  *#views(show: TurnFilter): Iterable<TurnView> {
    if (show === "all" || show === "running") {
      for (const turn of [...this.#running.members()].reverse()) yield viewRunning(turn);
    }
    if (show === "running") return;
    const lists = show === "all" ? Object.values(this.#ended) : [this.#ended[show]];
    const ended = [...new Set(lists.flatMap(({ turns }) => turns))].sort((a, b) => b.startedAt - a.startedAt);
    for (const summary of ended) yield { ...summary, saved: wasSaved(summary) };
  }
}

class Latest {
  readonly turns: TurnSummary[] = [];
  #added = 0;

  add(summary: TurnSummary): void {
    this.turns[this.#added++ % KEPT_TURNS] = summary;
  }
}

function viewRunning({ id, call, via, connectionId, client, request, record }: Turn): TurnView {
  const { waitingSince } = record;
  const outputAt = record.attempts.at(-1)?.outputAt;
  return {
    id,
    call: call.kind,
    via,
    connectionId,
    clientId: client.id,
    team: client.team,
    accountId: record.attempts.at(-1)?.accountId,
    model: request.model.slice(0, MAX_MODEL_LENGTH),
    startedAt: record.startedAt,
    firstOutputMs: outputAt === undefined ? undefined : outputAt - record.startedAt,
    waitedMs: waitingSince === undefined ? record.waitedMs : record.now() - waitingSince,
    waiting: waitingSince !== undefined,
    durationMs: record.now() - record.startedAt,
    outcome: "running",
    saved: false,
    failure: undefined,
    attempts: record.allAttempts.map(summarizeAttempt),
    tokens: undefined,
    estimated: false,
    cost: undefined,
  };
}
