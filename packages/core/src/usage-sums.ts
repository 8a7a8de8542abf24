// The dashboard imports this file in the browser, so it imports only types.
import type { UsageDimension, UsageTotal } from "./ports/stores.js";

export type Sums = { -readonly [Name in Exclude<keyof UsageTotal, UsageDimension>]: number };

export const NO_SUMS: Readonly<Sums> = {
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
export const SUM_NAMES = Object.keys(NO_SUMS) as (keyof Sums)[];

export function addUp(totals: readonly UsageTotal[]): UsageTotal {
  const sums = { ...NO_SUMS };
  for (const total of totals) addTo(sums, total);
  return sums;
}

export function addTo(sums: Sums, more: Readonly<Sums>): void {
  for (const name of SUM_NAMES) sums[name] += more[name];
}
