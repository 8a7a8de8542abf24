import { type Budget, type Client, type ClientUsage, type PeriodUsage, priceBasis, type Quota } from "@turnpike/core";
import { type BudgetOptions, budgetLimits, currentPeriod, spent } from "./budgets.js";
import { requestWindow } from "./request-rate.js";
import type { Reservations } from "./reservations.js";

export interface ClientUsageOptions extends BudgetOptions {
  readonly reservations?: Reservations | undefined;
}

/** A client's own usage, its limits, and what is left of each. It is read from memory, and counts every replica. */
export function clientUsage(client: Client, options: ClientUsageOptions): ClientUsage {
  const { id, team, models, expiresAt, requestsPerMinute, maxConcurrent } = client;
  const { counters, teams, reservations } = options;
  const prices = priceBasis(options);
  const resetsAt = (per: Budget["per"]): string => new Date(currentPeriod(per).endsAt).toISOString();
  const usageFor = (per: Budget["per"]): PeriodUsage => ({
    tokens: spent(options, { spender: `client:${id}`, per, unit: "tokens" }),
    // A report shows list prices also where no budget goes by them.
    cost: rounded(
      spent({ counters, listPrices: prices.list !== undefined }, { spender: `client:${id}`, per, unit: "cost" }),
    ),
    resetsAt: resetsAt(per),
  });
  const budgets = budgetLimits(client, teams).map((each) => ({
    scope: each.spender.startsWith("team:") ? ("team" as const) : ("client" as const),
    per: each.per,
    unit: each.unit,
    ...quota(each.limit, spent(options, each) + (reservations?.unread.of(each) ?? 0)),
    reserved: rounded(reservations?.reserved(each) ?? 0),
    resetsAt: resetsAt(each.per),
  }));
  const limits = {
    models,
    expiresAt: expiresAt === undefined ? undefined : new Date(expiresAt).toJSON(),
    requestsPerMinute:
      requestsPerMinute === undefined ? undefined : quota(requestsPerMinute, requestWindow(counters, id).used),
    maxConcurrent: maxConcurrent === undefined ? undefined : quota(maxConcurrent, reservations?.runningTurns(id) ?? 0),
    budgets,
  };
  return { client: id, team, usage: { day: usageFor("day"), month: usageFor("month") }, limits, prices };
}

function quota(limit: number, used: number): Quota {
  return { limit, used: rounded(used), remaining: rounded(Math.max(0, limit - used)) };
}

/** Sums of money pick up binary noise, as in 0.40767999999999965. */
function rounded(amount: number): number {
  return Number(amount.toFixed(9));
}
