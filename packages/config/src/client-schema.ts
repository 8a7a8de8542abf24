import * as Schema from "effect/Schema";
import { Count, Instant, KeyHash, Money, oneOf, optional, Positive, required, Secret, Text } from "./values.js";

const Budgets = Schema.Array(
  Schema.Struct({
    per: required(oneOf("day", "month"), "It is day or month, in UTC."),
    tokens: optional(Count, "Total tokens."),
    cost: optional(Money, "Money, in the currency of prices, or in US dollars by list prices."),
  }),
);

export const ClientSchema = Schema.Struct({
  id: required(Text, "It names the client in logs and usage, and owns its conversations."),
  key: optional(Secret, "What the client sends as its API key."),
  keyHash: optional(KeyHash, "The key's SHA-256 in hex, in place of key."),
  team: optional(Text, "The id of a team, whose budgets also apply."),
  models: optional(Schema.Array(Text), "The only models it may use. Default: any."),
  accounts: optional(Schema.Array(Text), "The ids of the only accounts that may serve it. Default: any."),
  requestsPerMinute: optional(Positive, "Default: no limit."),
  maxConcurrent: optional(Positive, "Turns that may run at once on one replica. More wait. Default: no limit."),
  tokensPerDay: optional(Count, "Total tokens in a UTC day. Default: no limit."),
  budgets: optional(Budgets, "Limits by day or month, in tokens or money."),
  expiresAt: optional(Instant, "When the key stops working: an ISO date or time, in UTC unless it has an offset."),
});

/** What a generated key can be given. */
export const KeySettingsSchema = ClientSchema.mapFields(({ key: _key, keyHash: _keyHash, ...settings }) => settings);

export const CLIENT_KEYS: readonly string[] = Object.keys(ClientSchema.fields);

export const TeamSchema = Schema.Struct({
  id: required(Text, "It is what clients give as their team."),
  budgets: optional(Budgets, "Limits on all of its clients together."),
});
