import { createRequire } from "node:module";
import { isDeepStrictEqual } from "node:util";
import type * as Library from "@pydantic/genai-prices";
import type { Price, TierPrice, TokenRates } from "@turnpike/core";

let library: typeof Library | undefined;

/** Today's list price of a model, from the table that the library bundles. Nothing here asks it to fetch a newer one. */
export function listPriceOf(model: string): Price | undefined {
  // It takes about 45 ms to load, so start-up does not wait for it.
  library ??= createRequire(import.meta.url)("@pydantic/genai-prices") as typeof Library;
  const { calcPrice } = library;
  // By name alone, the library does not know OpenAI's embedding and Codex models.
  const found = calcPrice({}, model, { providerId: "openai" }) ?? calcPrice({}, model);
  if (found?.model_price.input_mtok === undefined) return undefined;
  const standard = found.model_price;
  const serviceTiers: Record<string, TierPrice> = {};
  for (const { when } of found.model.price_variants ?? []) {
    const rates = calcPrice({}, model, { providerId: found.provider.id, priceContext: when })?.model_price;
    // For a tier whose rates it lacks on this date, the library gives the standard ones.
    if (when.service_tier && rates && !isDeepStrictEqual(rates, standard)) {
      serviceTiers[when.service_tier] = toTierPrice(rates);
    }
  }
  const tools = {
    web_search: rateAbove(0, standard.web_searches_kcount),
    file_search: rateAbove(0, standard.storage_searches_kcount),
  };
  return { ...toTierPrice(standard), serviceTiers, tools };
}

function toTierPrice(price: Library.ModelPrice): TierPrice {
  const ratesAbove = (inputTokens: number): TokenRates => ({
    input: rateAbove(inputTokens, price.input_mtok) ?? 0,
    cachedInput: rateAbove(inputTokens, price.cache_read_mtok),
    cacheWrite: rateAbove(inputTokens, price.cache_write_mtok),
    output: rateAbove(inputTokens, price.output_mtok) ?? 0,
  });
  const tiers = Object.values(price).flatMap((rate) => (typeof rate === "object" ? rate.tiers : []));
  const thresholds = [...new Set(tiers.map(({ start }) => start))];
  return { ...ratesAbove(0), longContext: thresholds.map((above) => ({ above, ...ratesAbove(above) })) };
}

function rateAbove(inputTokens: number, rate: Library.ModelPrice[string]): number | undefined {
  return typeof rate === "object"
    ? (rate.tiers.findLast(({ start }) => start <= inputTokens)?.price ?? rate.base)
    : rate;
}
