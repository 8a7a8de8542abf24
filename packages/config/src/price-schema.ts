import * as Schema from "effect/Schema";
import { Count, Money, optional, required } from "./values.js";

const RATES = {
  input: required(Money, "It is the price of a million input tokens."),
  cachedInput: optional(Money, "The price of a million cached input tokens. Default: as input."),
  cacheWrite: optional(Money, "The price of a million input tokens written to the cache. Default: as input, marked."),
  output: required(Money, "It is the price of a million output tokens."),
};

const TIER = {
  ...RATES,
  longContext: optional(
    Schema.Array(Schema.Struct({ above: required(Count, "It is a number of input tokens."), ...RATES })),
    "Prices for all tokens of a request whose input is longer.",
  ),
};

const Calls = optional(Money, "The price of a thousand calls.");

export const PriceSchema = Schema.Struct({
  ...TIER,
  serviceTiers: optional(
    Schema.Record(Schema.String, Schema.Struct(TIER)),
    "Prices by service_tier, such as priority or flex.",
  ),
  tools: optional(
    Schema.Struct({ web_search: Calls, file_search: Calls, code_interpreter: Calls, image_generation: Calls }),
    "Prices of hosted tools.",
  ),
});
