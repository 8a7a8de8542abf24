import type { TurnSummary } from "@turnpike/core";
import type { Series, SeriesPoint } from "@turnpike/dashboard/api";
import { wasSaved } from "../was-saved.js";

/** Times to first output are counted in bins, each this much wider than the last. */
const BIN_GROWTH = 1.05;
const SUMS = ["turns", "failed", "saved", "inputTokens", "outputTokens"] as const;

type Step = Record<(typeof SUMS)[number] | "at", number> & { readonly bins: Map<number, number> };

/** Sums of the turns that ended in each of the last `length` steps of time, in a fixed amount of memory. */
export class TimeSeries {
  readonly #stepMs: number;
  readonly #length: number;
  readonly #steps: Step[] = [];
  readonly #createdAt = Date.now();

  constructor(stepMs: number, length: number) {
    this.#stepMs = stepMs;
    this.#length = length;
  }

  add(summary: TurnSummary): void {
    const step = this.#step(Math.floor((summary.startedAt + summary.durationMs) / this.#stepMs));
    step.turns++;
    if (summary.outcome === "failed") step.failed++;
    if (wasSaved(summary)) step.saved++;
    step.inputTokens += summary.tokens.input;
    step.outputTokens += summary.tokens.output;
    if (summary.call !== "create" || summary.firstOutputMs === undefined) return;
    addToBin(step, Math.ceil(Math.log(Math.max(summary.firstOutputMs, 1)) / Math.log(BIN_GROWTH)), 1);
  }

  read(): Series {
    const last = Math.floor(Date.now() / this.#stepMs);
    const first = Math.max(last - this.#length + 1, Math.floor(Math.min(this.#createdAt, Date.now()) / this.#stepMs));
    const steps = Array.from({ length: last - first + 1 }, (_, index) => this.#step(first + index));
    const total = emptyStep(first * this.#stepMs);
    for (const step of steps) {
      for (const sum of SUMS) total[sum] += step[sum];
      for (const [bin, count] of step.bins) addToBin(total, bin, count);
    }
    return { stepMs: this.#stepMs, points: steps.map(toPoint), total: toPoint(total) };
  }

  #step(number: number): Step {
    const at = number * this.#stepMs;
    const slot = number % this.#length;
    if (this.#steps[slot]?.at !== at) this.#steps[slot] = emptyStep(at);
    return this.#steps[slot] as Step;
  }
}

function emptyStep(at: number): Step {
  return { at, turns: 0, failed: 0, saved: 0, inputTokens: 0, outputTokens: 0, bins: new Map() };
}

function addToBin({ bins }: Step, bin: number, count: number): void {
  bins.set(bin, (bins.get(bin) ?? 0) + count);
}

function toPoint({ bins, ...sums }: Step): SeriesPoint {
  return { ...sums, firstOutputP50Ms: percentileMs(bins, 0.5), firstOutputP95Ms: percentileMs(bins, 0.95) };
}

function percentileMs(bins: Step["bins"], share: number): number | undefined {
  let left = share * [...bins.values()].reduce((sum, count) => sum + count, 0);
  for (const [bin, count] of [...bins].sort(([a], [b]) => a - b)) {
    left -= count;
    if (left <= 0) return Math.floor(BIN_GROWTH ** bin);
  }
  return undefined;
}
