export interface RetryBudgetOptions {
  /** Retries that can be saved up. Default: 20. */
  readonly burst?: number;
  /** Retries that each new turn earns. Default: 0.2. */
  readonly perTurn?: number;
  /** Retries earned by time alone, so that a quiet gateway has some too. Default: 1. */
  readonly perSecond?: number;
}

/**
 * In an outage every turn fails, and if each went round the pool several times the upstream would get several times
 * its load just when it can least take it. A budget that all turns share holds the extra to a fraction.
 */
export class RetryBudget {
  readonly #options: Required<RetryBudgetOptions>;
  #balance: number;
  #settledAt = performance.now();

  constructor({ burst = 20, perTurn = 0.2, perSecond = 1 }: RetryBudgetOptions = {}) {
    this.#options = { burst, perTurn, perSecond };
    this.#balance = burst;
  }

  deposit(): void {
    this.#earn(this.#options.perTurn);
  }

  /** Takes one retry, if there is one. */
  withdraw(): boolean {
    const now = performance.now();
    this.#earn(((now - this.#settledAt) / 1000) * this.#options.perSecond);
    this.#settledAt = now;
    if (this.#balance < 1) return false;
    this.#balance--;
    return true;
  }

  #earn(amount: number): void {
    this.#balance = Math.min(this.#options.burst, this.#balance + amount);
  }
}
