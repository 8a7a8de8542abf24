// prom-client's own counters validate, sort and join the labels on every call. These only add, until a scrape.
import type { Family, Sample } from "./family.js";

/** Sums by two labels. */
export class LabelledSums {
  readonly #sums = new Map<string, Map<string, number>>();

  add(first: string, second: string, amount: number): void {
    let row = this.#sums.get(first);
    if (!row) {
      row = new Map();
      this.#sums.set(first, row);
    }
    row.set(second, (row.get(second) ?? 0) + amount);
  }

  samples(firstLabel: string, secondLabel: string): Sample[] {
    return [...this.#sums].flatMap(([first, row]) =>
      [...row].map(([second, value]) => ({ labels: { [firstLabel]: first, [secondLabel]: second }, value })),
    );
  }
}

const BOUNDS_MS = [25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 120_000, 600_000, Infinity];

/** A histogram that takes milliseconds and shows seconds. */
export class Durations {
  readonly #buckets = BOUNDS_MS.map((boundMs) => ({ boundMs, count: 0 }));
  #sumMs = 0;
  #count = 0;

  add(durationMs: number): void {
    this.#sumMs += durationMs;
    this.#count++;
    for (const bucket of this.#buckets) if (durationMs <= bucket.boundMs) bucket.count++;
  }

  family(name: string, help: string): Family {
    const values: Sample[] = this.#buckets.map(({ boundMs, count }) => ({
      metricName: `${name}_bucket`,
      labels: { le: boundMs === Infinity ? "+Inf" : boundMs / 1000 },
      value: count,
    }));
    values.push(
      { metricName: `${name}_sum`, labels: {}, value: this.#sumMs / 1000 },
      { metricName: `${name}_count`, labels: {}, value: this.#count },
    );
    return { name, help, type: "histogram", values };
  }
}
