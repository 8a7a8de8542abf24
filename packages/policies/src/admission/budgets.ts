import type { Budget, Counters, TurnObserver } from "@turnpike/core";

const DAY_MS = 86_400_000;
const PERIODS = ["day", "month"] as const;

/** Whose use is counted: `client:<id>` or `team:<id>`. */
export type Spender = `${"client" | "team"}:${string}`;

interface Period {
  readonly name: string;
  readonly endsAt: number;
}

let today: ({ readonly number: number } & Record<Budget["per"], Period>) | undefined;

function periodAt(per: Budget["per"], now: number): Period {
  const number = Math.floor(now / DAY_MS);
  if (today?.number !== number) {
    const date = new Date(now);
    const text = date.toISOString();
    const month = { name: text.slice(0, 7), endsAt: Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1) };
    today = { number, month, day: { name: text.slice(0, 10), endsAt: (number + 1) * DAY_MS } };
  }
  return today[per];
}

/** When a budget that is used up starts again, or `undefined` while the count is below it. */
export function usedUpUntil(counters: Counters, spender: Spender, budget: Budget, now: number): number | undefined {
  const { name, endsAt } = periodAt(budget.per, now);
  const isUsedUp = (unit: "tokens" | "cost"): boolean =>
    counters.get(`${unit}:${name}:${spender}`) >= (budget[unit] ?? Number.POSITIVE_INFINITY);
  return isUsedUp("tokens") || isUsedUp("cost") ? endsAt : undefined;
}

/** Counts every turn for its client and team, budget or not, so that one set later starts from the true figure. */
export function chargeBudgets(counters: Counters): TurnObserver {
  return {
    ended: ({ clientId, team, tokens, cost }) => {
      if (tokens.total === 0) return;
      const now = Date.now();
      const spenders: Spender[] = team === undefined ? [`client:${clientId}`] : [`client:${clientId}`, `team:${team}`];
      for (const spender of spenders) {
        for (const per of PERIODS) {
          const { name, endsAt } = periodAt(per, now);
          counters.add(`tokens:${name}:${spender}`, tokens.total, endsAt);
          if (cost) counters.add(`cost:${name}:${spender}`, cost, endsAt);
        }
      }
    },
  };
}
