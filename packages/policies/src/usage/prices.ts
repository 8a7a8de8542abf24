import { type Charge, fitsPattern, type Price, type PriceSettings, type Prices, priceBasis } from "@turnpike/core";
import { costOf, type Use } from "./cost.js";
import { listPriceOf } from "./list-prices.js";

const SNAPSHOT_DATE = /[-@]20\d\d-?\d\d-?\d\d$/;
/** Clients choose the names, so their length and the number that are cached have bounds. */
const MAX_NAME_LENGTH = 256;
const MAX_CACHED_NAMES = 1000;
/** Some list prices depend on the date, or on the time of day. */
const CACHE_MS = 60_000;

interface Match {
  readonly price: Price;
  readonly isListPrice: boolean;
}

/**
 * Finds a model's price: by its name, then by its name without a snapshot's date, then by the longest pattern that
 * matches, and last in the list prices, if those are in use.
 */
export class PriceTable {
  readonly #prices: Prices;
  readonly #patterns: readonly (readonly [string, Price])[];
  readonly #usesList: boolean;
  readonly #cache = new Map<string, Match | undefined>();
  #cachedAt = 0;

  constructor(settings: PriceSettings) {
    this.#prices = settings.prices ?? {};
    this.#usesList = priceBasis(settings).list !== undefined;
    this.#patterns = Object.entries(this.#prices)
      .filter(([name]) => name.includes("*"))
      .sort(([a], [b]) => b.replaceAll("*", "").length - a.replaceAll("*", "").length);
  }

  has(model: string): boolean {
    return this.#find(model) !== undefined;
  }

  charge(use: Use): Charge {
    const match = this.#find(use.model);
    if (!match) return { cost: undefined };
    const { cost, unpriced } = costOf(use, match.price);
    return { cost, ...(match.isListPrice && { listPriced: true }), ...(unpriced.length > 0 && { unpriced }) };
  }

  #find(model: string): Match | undefined {
    if (model === "" || model.length > MAX_NAME_LENGTH) return undefined;
    const now = performance.now();
    if (this.#cache.size >= MAX_CACHED_NAMES || now - this.#cachedAt > CACHE_MS) {
      this.#cache.clear();
      this.#cachedAt = now;
    }
    if (!this.#cache.has(model)) this.#cache.set(model, this.#lookUp(model));
    return this.#cache.get(model);
  }

  #lookUp(model: string): Match | undefined {
    const undated = model.replace(SNAPSHOT_DATE, "");
    const name = [model, undated].find((each) => Object.hasOwn(this.#prices, each));
    const own = name
      ? this.#prices[name]
      : this.#patterns.find(([pattern]) => fitsPattern(pattern, model) || fitsPattern(pattern, undated))?.[1];
    const price = own ?? (this.#usesList ? (listPriceOf(model) ?? listPriceOf(undated)) : undefined);
    return price && { price, isListPrice: !own };
  }
}
