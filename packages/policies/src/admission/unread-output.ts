import { memoryMap, type SharedMap, type Stores } from "@turnpike/core";
import { type Amounts, type BudgetLimit, currentPeriod } from "./budgets.js";

const MAX_RESPONSES = 100_000;

/** What is expected of one response, by the budgets' totals that it counts toward. */
type Estimate = Readonly<Record<string, number>>;

/**
 * The expected output of background responses whose ending no one has read. It counts toward budgets until the real
 * usage is charged. It is kept by response and not in the counters, so that two replicas cannot both give it back.
 */
export class UnreadOutput {
  readonly #byResponse: SharedMap<Estimate>;
  readonly #summed = new Map<string, Estimate>();
  readonly #totals = new Map<string, number>();
  #summedOn: string | undefined;

  constructor(stores: Pick<Stores, "map"> | undefined) {
    const options = { durable: true, maxEntries: MAX_RESPONSES };
    this.#byResponse = stores?.map("unread-output", options) ?? memoryMap(options);
    this.#byResponse.watch?.((responseId, estimate) => this.#count(responseId, estimate));
  }

  of(limit: BudgetLimit): number {
    if (this.#summedOn !== currentPeriod("day").name) this.#sumAfresh();
    return this.#summed.size === 0 ? 0 : Math.max(0, this.#totals.get(totalName(limit)) ?? 0);
  }

  add(responseId: string, limits: readonly BudgetLimit[], amounts: Amounts): void {
    const estimate = Object.fromEntries(limits.map((limit) => [totalName(limit), amounts[limit.unit]]));
    const endsAt = Math.max(...limits.map(({ per }) => currentPeriod(per).endsAt));
    this.#byResponse.set(responseId, estimate, endsAt - Date.now());
    this.#count(responseId, estimate);
  }

  remove(responseId: string): void {
    if (!this.#byResponse.get(responseId)) return;
    this.#byResponse.delete(responseId);
    this.#count(responseId, undefined);
  }

  /** Takes in what was stored before the start, and each day forgets what has expired. */
  #sumAfresh(): void {
    this.#summedOn = currentPeriod("day").name;
    this.#summed.clear();
    this.#totals.clear();
    for (const [responseId, estimate] of this.#byResponse.entries()) this.#count(responseId, estimate);
  }

  #count(responseId: string, estimate: Estimate | undefined): void {
    this.#addToTotals(this.#summed.get(responseId), -1);
    this.#addToTotals(estimate, 1);
    if (estimate) this.#summed.set(responseId, estimate);
    else this.#summed.delete(responseId);
  }

  #addToTotals(estimate: Estimate | undefined, sign: 1 | -1): void {
    for (const [name, amount] of Object.entries(estimate ?? {})) {
      this.#totals.set(name, (this.#totals.get(name) ?? 0) + sign * amount);
    }
  }
}

function totalName({ unit, per, spender }: BudgetLimit): string {
  return `${unit}:${currentPeriod(per).name}:${spender}`;
}
