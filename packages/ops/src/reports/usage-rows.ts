import type { UsageDimension, UsageTotal } from "@turnpike/core";

/** Each sum of a usage report, with its short heading. */
export const USAGE_SUMS = {
  turns: "turns",
  failedTurns: "failed",
  estimatedTurns: "estimated",
  unpricedTurns: "unpriced",
  inputTokens: "input",
  cachedTokens: "cached",
  outputTokens: "output",
  reasoningTokens: "reasoning",
  totalTokens: "total",
  cost: "cost",
} as const;

/** A row for each group: its dimensions, then its sums. */
export function usageRows(by: readonly UsageDimension[], totals: readonly UsageTotal[]): (string | number)[][] {
  const sums = Object.keys(USAGE_SUMS) as (keyof typeof USAGE_SUMS)[];
  return totals.map((total) => {
    // An unpriced model is not free, so a group with nothing priced has no cost, rather than 0.
    const cost = total.cost === 0 && total.unpricedTurns > 0 ? "" : Number(total.cost.toPrecision(12));
    return [...by.map((name) => total[name] ?? ""), ...sums.map((sum) => (sum === "cost" ? cost : total[sum]))];
  });
}
