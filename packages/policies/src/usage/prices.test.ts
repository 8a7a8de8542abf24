import { readFileSync } from "node:fs";
import { calcPrice, findProvider } from "@pydantic/genai-prices";
import { LIST_PRICES, priceBasis } from "@turnpike/core";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { PriceTable } from "./prices.js";

const tokens = (input, output = 0, more = {}) => ({
  input,
  output,
  cached: 0,
  reasoning: 0,
  total: input + output,
  ...more,
});
const flat = (input) => ({ input, output: 0 });
const MILLION = tokens(1e6);

describe("the config's prices", () => {
  const table = new PriceTable({
    prices: {
      "*": flat(1),
      "gpt-*": flat(2),
      "gpt-*-mini": flat(3),
      "gpt-5.4": flat(4),
      "gpt-5.4-2026-01-01": flat(5),
    },
  });

  it.each([
    ["llama", 1],
    ["constructor", 1],
    ["gpt-5x4", 2],
    ["gpt-5-mini", 3],
    ["gpt-5-mini-2026-03-17", 3],
    ["gpt-5.4", 4],
    ["gpt-5.4-2026-03-05", 4],
    ["gpt-5.4-20260305", 4],
    ["gpt-5.4-2026-01-01", 5],
  ])("match %s by the most exact entry", (model, cost) => {
    expect(table.charge({ model, tokens: MILLION })).toEqual({ cost });
  });

  const price = {
    input: 2,
    cachedInput: 1,
    cacheWrite: 3,
    output: 10,
    longContext: [
      { above: 1000, input: 4, output: 20 },
      { above: 5000, input: 8, output: 40 },
    ],
    serviceTiers: { priority: { input: 6, output: 30 } },
    tools: { web_search: 10 },
  };
  const charge = (use) =>
    new PriceTable({ prices: { m: price } }).charge({ model: "m", tokens: tokens(100, 10), ...use });

  it.each([
    ["cache reads and writes", { tokens: tokens(100, 10, { cached: 20, cacheWrite: 30 }) }, 310],
    ["an input at the threshold", { tokens: tokens(1000, 10) }, 2100],
    ["a long input", { tokens: tokens(1001, 10) }, 4204],
    ["the rest of a longer one", { contextTokens: 6000 }, 1200],
    ["a service tier", { serviceTier: "priority" }, 900],
    ["the default tier", { serviceTier: "auto" }, 300],
    ["hosted searches", { toolCalls: { web_search: 2 } }, 20_300],
  ])("cover %s", (_, use, millionths) => {
    expect(charge(use)).toEqual({ cost: expect.closeTo(millionths / 1e6, 12) });
  });

  it("name each part that has no price, and charge the rest", () => {
    const use = { tokens: tokens(2000, 0, { cacheWrite: 5 }), serviceTier: "flex", toolCalls: { file_search: 1 } };
    expect(charge(use)).toEqual({ cost: 0.008, unpriced: ["service_tier", "cache_write", "file_search"] });
  });
});

describe("list prices", () => {
  beforeEach(() => void vi.useFakeTimers({ now: new Date("2026-11-01"), toFake: ["Date"] }));
  afterEach(() => void vi.useRealTimers());

  it.each([
    [{}, { cost: 1.25, listPriced: true }, "Costs are by list prices of 2026-10-15 in US dollars."],
    [{ listPrices: false }, { cost: undefined }, "No prices are set."],
    [{ prices: { m: flat(7) } }, { cost: undefined }, "Costs are by the config's prices."],
    [{ prices: { m: flat(7) }, listPrices: true }, { cost: 1.25, listPriced: true }, "prices, else list prices"],
    [{ prices: { "gpt-*": flat(7) }, listPrices: true }, { cost: 7 }, "prices, else list prices"],
  ])("are used as %j asks", (settings, charge, label) => {
    expect(new PriceTable(settings).charge({ model: "gpt-5", tokens: MILLION })).toEqual(charge);
    expect(priceBasis(settings).label).toContain(label);
  });

  it("know a snapshot that is newer than the table, and no made-up model", () => {
    const table = new PriceTable({});
    const names = ["gpt-5-2031-01-01", "text-embedding-3-small", "claude-sonnet-4-5", "gpt-made-up", "x".repeat(1e6)];
    expect(names.map((name) => table.has(name))).toEqual([true, true, true, false, false]);
  });

  it("give what the library works out, for every OpenAI model that is priced by tokens", () => {
    const table = new PriceTable({});
    const models = findProvider({ providerId: "openai" }).models.filter(({ id }) => table.has(id));
    expect(models.length).toBeGreaterThan(50);
    for (const { id: model } of models) {
      for (const [input, serviceTier] of [
        [1000, "default"],
        [272_000, "flex"],
        [272_001, "priority"],
        [500_000, "default"],
      ]) {
        const usage = {
          input_tokens: input,
          output_tokens: 300,
          cache_read_tokens: 200,
          cache_write_tokens: 100,
          web_searches: 2,
        };
        const theirs = calcPrice(usage, model, { providerId: "openai", priceContext: { service_tier: serviceTier } });
        const use = { tokens: tokens(input, 300, { cached: 200, cacheWrite: 100 }), toolCalls: { web_search: 2 } };
        expect(table.charge({ model, serviceTier, ...use }).cost, model).toBeCloseTo(theirs.total_price, 9);
      }
    }
  });

  it("name the version that is installed, so that an upgrade also renews their date", () => {
    const manifest = new URL("../../../../node_modules/@pydantic/genai-prices/package.json", import.meta.url);
    const { name, version } = JSON.parse(readFileSync(manifest, "utf8"));
    expect(LIST_PRICES.source).toBe(`${name} ${version}`);
  });
});
