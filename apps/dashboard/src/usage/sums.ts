import type { UsageDimension, UsageTotal } from "@turnpike/core";

export type Sum = Exclude<keyof UsageTotal, UsageDimension>;

export const NO_USAGE: UsageTotal = {
  turns: 0,
  failedTurns: 0,
  estimatedTurns: 0,
  unpricedTurns: 0,
  inputTokens: 0,
  cachedTokens: 0,
  outputTokens: 0,
  reasoningTokens: 0,
  totalTokens: 0,
  cost: 0,
};

export function addUp(totals: readonly UsageTotal[]): UsageTotal {
  const sums = { ...NO_USAGE };
  for (const name of Object.keys(sums) as Sum[]) for (const total of totals) sums[name] += total[name];
  return sums;
}
