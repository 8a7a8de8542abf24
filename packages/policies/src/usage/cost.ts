import { PAID_TOOLS, type PaidTool, type Price, type TierPrice, type TokenRates, type Tokens } from "@turnpike/core";

/** `auto` is what a request may ask for. The response then names the tier that served it. */
const STANDARD_TIERS = ["default", "auto", "standard"];

export type ToolCalls = Readonly<Partial<Record<PaidTool, number>>>;

/** What a response used. */
export interface Use {
  readonly model: string;
  readonly tokens: Tokens;
  readonly serviceTier?: string | undefined;
  readonly toolCalls?: ToolCalls | undefined;
  /** The whole input, which decides on long-context rates. Give it where `tokens` is only a part of the response's. */
  readonly contextTokens?: number | undefined;
}

/** The cost of all that has a price, and the names of the parts that have none. */
export function costOf(use: Use, price: Price): { cost: number; unpriced: string[] } {
  const { tokens, serviceTier = "default", toolCalls = {}, contextTokens = tokens.input } = use;
  const { input, cached, cacheWrite = 0, output } = tokens;
  const { serviceTiers = {}, tools = {} } = price;
  const unpriced: string[] = [];

  const tier = Object.hasOwn(serviceTiers, serviceTier) ? serviceTiers[serviceTier] : undefined;
  if (!tier && !STANDARD_TIERS.includes(serviceTier)) unpriced.push("service_tier");
  const rates = ratesFor(contextTokens, tier ?? price);
  if (cacheWrite > 0 && rates.cacheWrite === undefined) unpriced.push("cache_write");
  const perMillion =
    (input - cached - cacheWrite) * rates.input +
    cached * (rates.cachedInput ?? rates.input) +
    cacheWrite * (rates.cacheWrite ?? rates.input) +
    output * rates.output;

  let perThousand = 0;
  for (const tool of PAID_TOOLS) {
    const calls = toolCalls[tool] ?? 0;
    if (calls > 0 && tools[tool] === undefined) unpriced.push(tool);
    perThousand += calls * (tools[tool] ?? 0);
  }
  return { cost: perMillion / 1e6 + perThousand / 1e3, unpriced };
}

function ratesFor(inputTokens: number, price: TierPrice): TokenRates {
  const passed = price.longContext?.filter(({ above }) => inputTokens > above);
  return passed?.sort((a, b) => b.above - a.above)[0] ?? price;
}
