/** The prices of a million tokens. */
export interface TokenRates {
  readonly input: number;
  /** Default: as `input`. */
  readonly cachedInput?: number | undefined;
  /** Without it, input that is written to the cache costs as much as other input, and the turn is marked. */
  readonly cacheWrite?: number | undefined;
  readonly output: number;
}

export interface TierPrice extends TokenRates {
  /** Rates for all tokens of a request whose input has more than `above` tokens. */
  readonly longContext?: readonly (TokenRates & { readonly above: number })[] | undefined;
}

/** The hosted tools that cost money for each call, by their type in a request. */
export const PAID_TOOLS = ["web_search", "file_search", "code_interpreter", "image_generation"] as const;
export type PaidTool = (typeof PAID_TOOLS)[number];

/** What a model costs. */
export interface Price extends TierPrice {
  /** By `service_tier`, for tiers other than the default one. */
  readonly serviceTiers?: Readonly<Record<string, TierPrice>> | undefined;
  /** The prices of a thousand calls. */
  readonly tools?: Readonly<Partial<Record<PaidTool, number>>> | undefined;
}

/** By model name, or by a pattern in which `*` stands for any text. */
export type Prices = Readonly<Record<string, Price>>;

/** The two keys of the config that say where prices come from. */
export interface PriceSettings {
  readonly prices?: Prices | undefined;
  /**
   * `true`: list prices fill the gaps in `prices`, and count toward budgets. `false`: they are never used.
   * Default: they are used for reports alone, and only where there are no `prices`.
   */
  readonly listPrices?: boolean | undefined;
}

/** The library states no date, so this is the day on which its pinned version was published. */
export const LIST_PRICES = { currency: "USD", date: "2026-10-15", source: "@pydantic/genai-prices 0.1.13" } as const;

/** Where a report's costs come from. */
export interface PriceBasis {
  /** Whether the config has prices of its own. */
  readonly own: boolean;
  readonly list: typeof LIST_PRICES | undefined;
  /** A sentence to show beside the costs. */
  readonly label: string;
}

export function priceBasis({ prices = {}, listPrices }: PriceSettings): PriceBasis {
  const own = Object.keys(prices).length > 0;
  const list = (listPrices ?? !own) ? LIST_PRICES : undefined;
  const sources = [own && "the config's prices", list && `list prices of ${list.date} in US dollars`].filter(Boolean);
  return { own, list, label: sources.length > 0 ? `Costs are by ${sources.join(", else ")}.` : "No prices are set." };
}

/** Whether a budget in money has prices to go by. List prices refuse no one's turn unless the config asks for them. */
export function canPriceBudgets(settings: PriceSettings): boolean {
  return settings.listPrices === true || priceBasis(settings).own;
}
