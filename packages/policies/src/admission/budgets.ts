import type { Budget, Client, Counters, PriceSettings, TurnObserver } from "@turnpike/core";

const DAY_MS = 86_400_000;
const PERIODS = ["day", "month"] as const;
const UNITS = ["tokens", "cost"] as const;

export type Unit = (typeof UNITS)[number];
export type Amounts = Readonly<Record<Unit, number>>;

/** Whose use is counted: `client:<id>` or `team:<id>`. */
export type Spender = `${"client" | "team"}:${string}`;

export interface Team {
  readonly id: string;
  readonly budgets?: readonly Budget[] | undefined;
}

export interface BudgetOptions extends PriceSettings {
  /** `chargeBudgets` must be given the same ones. */
  readonly counters: Counters;
  readonly teams?: readonly Team[] | undefined;
}

/** One number that a client is held to. A budget with both tokens and cost is two of these. */
export interface BudgetLimit {
  readonly spender: Spender;
  readonly per: Budget["per"];
  readonly unit: Unit;
  readonly limit: number;
}

interface Period {
  readonly name: string;
  readonly endsAt: number;
}

let today: ({ readonly number: number } & Record<Budget["per"], Period>) | undefined;

export function currentPeriod(per: Budget["per"]): Period {
  const now = Date.now();
  const number = Math.floor(now / DAY_MS);
  if (today?.number !== number) {
    const date = new Date(now);
    const text = date.toISOString();
    const month = { name: text.slice(0, 7), endsAt: Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1) };
    today = { number, month, day: { name: text.slice(0, 10), endsAt: (number + 1) * DAY_MS } };
  }
  return today[per];
}

/** The client's own limits, and then its team's. */
export function budgetLimits(client: Client, teams: readonly Team[] = []): BudgetLimit[] {
  const { id, team, tokensPerDay, budgets = [] } = client;
  const own = tokensPerDay === undefined ? budgets : [{ per: "day", tokens: tokensPerDay } as const, ...budgets];
  const shared = team === undefined ? undefined : teams.find((each) => each.id === team)?.budgets;
  return [...limitsIn(own, `client:${id}`), ...limitsIn(shared ?? [], `team:${team}`)];
}

function limitsIn(budgets: readonly Budget[], spender: Spender): BudgetLimit[] {
  return budgets.flatMap((budget) =>
    UNITS.flatMap((unit) => {
      const limit = budget[unit];
      return limit === undefined ? [] : [{ spender, per: budget.per, unit, limit }];
    }),
  );
}

/** What has been charged in the current period, on every replica. */
export function spent(
  { counters, listPrices }: BudgetOptions,
  { spender, per, unit }: Omit<BudgetLimit, "limit">,
): number {
  const key = `${currentPeriod(per).name}:${spender}`;
  return counters.get(`${unit}:${key}`) + (unit === "cost" && listPrices ? counters.get(`list-cost:${key}`) : 0);
}

/**
 * Counts every turn for its client and team, budget or not, so that one set later starts from the true figure.
 * Unless `listPrices` is set, costs by list prices are kept apart: prices that are added later may be in another currency.
 */
export function chargeBudgets(counters: Counters, { listPrices }: PriceSettings = {}): TurnObserver {
  return {
    ended: ({ clientId, team, tokens, cost, listPriced }) => {
      if (tokens.total === 0 && !cost) return;
      const costCounter = listPriced && !listPrices ? "list-cost" : "cost";
      const spenders: Spender[] = team === undefined ? [`client:${clientId}`] : [`client:${clientId}`, `team:${team}`];
      for (const spender of spenders) {
        for (const per of PERIODS) {
          const { name, endsAt } = currentPeriod(per);
          counters.add(`tokens:${name}:${spender}`, tokens.total, endsAt);
          if (cost) counters.add(`${costCounter}:${name}:${spender}`, cost, endsAt);
        }
      }
    },
  };
}
