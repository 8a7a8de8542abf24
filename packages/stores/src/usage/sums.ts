import {
  addTo,
  isUnpriced,
  NO_SUMS,
  type Sums,
  type TurnSummary,
  type UsageDimension,
  type UsageQuery,
  type UsageTotal,
} from "@turnpike/core";

/** What one process counted for one day, client, team, account and model. It only grows, so more turns means newer. */
export interface DailyTotal extends Sums, Readonly<Record<Exclude<UsageDimension, "month">, string>> {
  readonly origin: string;
}

export function countTurn(sums: Sums, turn: TurnSummary): void {
  const { outcome, estimated, cost, tokens } = turn;
  sums.turns += 1;
  if (outcome === "failed") sums.failedTurns += 1;
  if (estimated) sums.estimatedTurns += 1;
  if (isUnpriced(turn)) sums.unpricedTurns += 1;
  sums.inputTokens += finite(tokens.input);
  sums.cachedTokens += finite(tokens.cached);
  sums.outputTokens += finite(tokens.output);
  sums.reasoningTokens += finite(tokens.reasoning);
  sums.totalTokens += finite(tokens.total);
  sums.cost += finite(cost);
}

/** The figures come from upstreams, and one bad figure must not spoil a day's total. */
function finite(amount: number | undefined): number {
  return Number.isFinite(amount) ? (amount as number) : 0;
}

export function keyOf({ day, origin, client, team, account, model }: DailyTotal): string {
  return JSON.stringify([day, origin, client, team, account, model]);
}

export function coversDay({ from, to }: UsageQuery, day: string): boolean {
  return day >= (from ?? day) && day <= (to ?? day);
}

/** Adds daily totals up into a query's groups. */
export class Grouping {
  readonly #groups = new Map<string, Sums>();
  readonly #query: UsageQuery;

  constructor(query: UsageQuery) {
    this.#query = query;
  }

  add(total: DailyTotal): void {
    if (!coversDay(this.#query, total.day)) return;
    const { by } = this.#query;
    const values = by.map((dimension) => (dimension === "month" ? total.day.slice(0, 7) : total[dimension]));
    const key = JSON.stringify(values);
    let group = this.#groups.get(key);
    if (!group) {
      group = { ...Object.fromEntries(by.map((dimension, index) => [dimension, values[index]])), ...NO_SUMS };
      this.#groups.set(key, group);
    }
    addTo(group, total);
  }

  /** Sorted by the dimensions, in the order in which they were asked for. */
  totals(): UsageTotal[] {
    return [...this.#groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, group]) => group);
  }
}
