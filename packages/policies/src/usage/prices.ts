import type { Price, Tokens } from "@turnpike/core";

/** By model name. */
export type Prices = Readonly<Record<string, Price>>;

export function priceOf(prices: Prices, model: string): Price | undefined {
  return Object.hasOwn(prices, model) ? prices[model] : undefined;
}

export function costOf({ input, cached, output }: Tokens, price: Price): number {
  return ((input - cached) * price.input + cached * (price.cachedInput ?? price.input) + output * price.output) / 1e6;
}
