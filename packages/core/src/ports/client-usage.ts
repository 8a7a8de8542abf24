import type { Budget } from "./client.js";
import type { PriceBasis } from "./prices.js";

/** A limit, and how much of it is used. `used` can be above `limit`, and `remaining` is never below 0. */
export interface Quota {
  readonly limit: number;
  readonly used: number;
  readonly remaining: number;
}

export interface PeriodUsage {
  readonly tokens: number;
  readonly cost: number;
  /** An ISO time, as are the other times here. */
  readonly resetsAt: string;
}

export interface BudgetUsage extends Quota {
  /** A team's budget counts all of the team's clients together. */
  readonly scope: "client" | "team";
  readonly per: Budget["per"];
  readonly unit: "tokens" | "cost";
  /** The estimates of running turns, which `used` and `remaining` leave out. */
  readonly reserved: number;
  readonly resetsAt: string;
}

/** The answer to `GET /v1/usage`. A limit that is not set is left out. */
export interface ClientUsage {
  readonly client: string;
  readonly team: string | undefined;
  readonly usage: Readonly<Record<Budget["per"], PeriodUsage>>;
  readonly limits: {
    readonly models: readonly string[] | undefined;
    readonly expiresAt: string | undefined;
    readonly requestsPerMinute: Quota | undefined;
    readonly maxConcurrent: Quota | undefined;
    readonly budgets: readonly BudgetUsage[];
  };
  readonly prices: PriceBasis;
}
