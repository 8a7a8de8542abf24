import { ChurnMap, type RefusalSummary, type Turn, type TurnSummary } from "@turnpike/core";
import type { TurnFilter, TurnList, TurnView } from "@turnpike/dashboard/api";
import { refusalOf } from "../refusal-codes.js";
import { wasSaved } from "../was-saved.js";
import { viewEnded, viewRefused, viewRunning } from "./turn-views.js";

const KEPT_TURNS = 1000;

export interface TurnQuery {
  readonly show: TurnFilter;
  /** Part of any of a turn's ids, or of its client, team, account or model, in any case. */
  readonly search: string;
  /** Only the turns with these request ids. */
  readonly ids?: readonly string[] | undefined;
  readonly offset: number;
  readonly limit: number;
}

/** A view is made only when it is read, which keeps that work off the path of a turn. */
interface Entry {
  readonly id: string;
  readonly startedAt: number;
  view(): TurnView;
}

/**
 * The running turns and the latest ended ones. Saved and failed turns are also kept apart, so that they last longer.
 * Refusals before the pipeline are only kept apart, so that a flood of them pushes out no turn.
 */
export class TurnLog {
  readonly #running = new ChurnMap<Turn>();
  readonly #ended = { all: new Latest(), saved: new Latest(), failed: new Latest(), refused: new Latest() };

  started(turn: Turn): void {
    this.#running.add(turn.id, turn);
  }

  ended(summary: TurnSummary, { id, record: { delivery } }: Turn): void {
    const entry = { id: summary.id, startedAt: summary.startedAt, view: () => viewEnded(summary, delivery) };
    this.#running.remove(id);
    this.#ended.all.add(entry);
    if (wasSaved(summary)) this.#ended.saved.add(entry);
    else if (summary.outcome === "failed") this.#ended.failed.add(entry);
    if (refusalOf(summary)) this.#ended.refused.add(entry);
  }

  refused(refusal: RefusalSummary): void {
    this.#ended.refused.add({ id: refusal.id, startedAt: refusal.at, view: () => viewRefused(refusal) });
  }

  /** A search that finds nothing under its filter looks among all turns, since an id names one whatever became of it. */
  list(query: TurnQuery): TurnList {
    const { show, search, ids, offset, limit } = query;
    const needle = search.trim().toLowerCase();
    const found = this.#entries(show).filter(
      ({ id, view }) => (ids?.includes(id) ?? true) && (!needle || mentions(view(), needle)),
    );
    if (needle && found.length === 0 && show !== "all")
      return { ...this.list({ ...query, show: "all" }), filterIgnored: true };
    const turns = found.slice(offset, offset + limit).map(({ view }) => view());
    return { running: this.#running.size, total: found.length, turns };
  }

  find(id: string): TurnView | undefined {
    return this.list({ show: "all", search: "", ids: [id], offset: 0, limit: 1 }).turns[0];
  }

  #entries(show: TurnFilter): Entry[] {
    const running = show === "all" || show === "running" ? [...this.#running.members()].reverse() : [];
    const lists = show === "all" ? Object.values(this.#ended) : show === "running" ? [] : [this.#ended[show]];
    return [
      ...running.map((turn) => ({ id: turn.id, startedAt: turn.record.startedAt, view: () => viewRunning(turn) })),
      ...[...new Set(lists.flatMap(({ entries }) => entries))].sort((one, other) => other.startedAt - one.startedAt),
    ];
  }
}

class Latest {
  readonly entries: Entry[] = [];
  #added = 0;

  add(entry: Entry): void {
    this.entries[this.#added++ % KEPT_TURNS] = entry;
  }
}

function mentions(
  { id, connectionId, forkOf, clientId, team, model, askedModel, attempts }: TurnView,
  needle: string,
): boolean {
  const has = (name: string | undefined): boolean => name?.toLowerCase().includes(needle) ?? false;
  return (
    [id, connectionId, forkOf, clientId, team, model, askedModel].some(has) ||
    attempts.some(({ accountId, upstreamRequestId }) => has(accountId) || has(upstreamRequestId))
  );
}
