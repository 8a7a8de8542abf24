import { type Budget, canPriceBudgets, fitsPattern, hashKey } from "@turnpike/core";
import { type ConfigPath, formatPath, type Problem } from "./config-error.js";
import type { Config } from "./config-schema.js";
import { checkHistory } from "./history-schema.js";
import { suggest } from "./suggest.js";

type Problems = Iterable<Problem>;
type ClientConfig = NonNullable<Config["clients"]>[number];

const CREDENTIALS = ["apiKey", "apiKeyFile", "authFile"] as const;

/** What is wrong between keys that are each right alone. */
export function* crossCheck(config: Config): Problems {
  const { accounts, clients = [], teams = [], admin } = config;
  if (accounts.length === 0) yield { path: ["accounts"], message: "is empty. Add at least one account." };
  for (const [list, entries] of Object.entries({ accounts, clients, teams })) {
    yield* repeats(entries.map(({ id }, index) => [id, [list, index, "id"]]));
  }
  yield* repeats([
    ...clients.map(({ key, keyHash }, index): [string | undefined, ConfigPath] =>
      key ? [hashKey(key), ["clients", index, "key"]] : [keyHash, ["clients", index, "keyHash"]],
    ),
    [admin?.key && hashKey(admin.key), ["admin", "key"]],
  ]);
  for (const [index, account] of accounts.entries()) {
    const path = ["accounts", index];
    yield* exactlyOne(account, CREDENTIALS, path);
    if (account.kind === "azure" && !account.baseUrl) {
      const message = "is missing. Write it as https://RESOURCE.openai.azure.com/openai/v1.";
      yield { path: [...path, "baseUrl"], message };
    }
  }
  for (const [index, client] of clients.entries()) {
    yield* exactlyOne(client, ["key", "keyHash"], ["clients", index]);
    yield* checkClient(client, config, ["clients", index]);
  }
  for (const [index, team] of teams.entries()) yield* checkBudgets(team.budgets, config, ["teams", index]);
  yield* checkModels(config);
  yield* checkHistory(config.history);
}

function* checkModels({ models = [] }: Config): Problems {
  yield* repeats(models.map(({ match }, index) => [match, ["models", index, "match"]]));
  for (const [index, { match, use, effort, fallback = [] }] of models.entries()) {
    const path = ["models", index];
    const wider = models.slice(0, index).findIndex((earlier) => isWider(earlier.match, match));
    if (wider >= 0) yield { path, message: `is never used, since models[${wider}] matches first. Put it before that.` };
    if (!use && !effort && fallback.length === 0)
      yield { path, message: "does nothing. Give use, effort or fallback." };
    if ([use, ...fallback].some((name) => name?.includes("*")))
      yield { path, message: "has a * in use or fallback, which take whole names. Only match takes one." };
  }
}

/** Whether a pattern fits every name that another fits. A star in the other counts as text, which only a star fits. */
function isWider(pattern: string, other: string): boolean {
  return pattern !== other && fitsPattern(pattern, other);
}

/** Whether the team, accounts and prices that a client relies on are there. */
export function* checkClient(client: ClientConfig, config: Config, path: ConfigPath): Problems {
  if (client.team !== undefined) yield* refersTo(client.team, "team", config.teams ?? [], [...path, "team"]);
  for (const [index, id] of client.accounts?.entries() ?? []) {
    yield* refersTo(id, "account", config.accounts, [...path, "accounts", index]);
  }
  yield* checkBudgets(client.budgets, config, path);
}

/** Apart from the rest, because the plug-ins must be loaded first. */
export function* checkTransports({ accounts }: Config, added: readonly string[]): Problems {
  const known = ["auto", "websocket", "sse", ...added].map((id) => ({ id }));
  for (const [index, { transport = "auto" }] of accounts.entries()) {
    yield* refersTo(transport, "transport", known, ["accounts", index, "transport"]);
  }
}

function* checkBudgets(budgets: readonly Budget[] | undefined, config: Config, owner: ConfigPath): Problems {
  for (const [index, { tokens, cost }] of budgets?.entries() ?? []) {
    const path = [...owner, "budgets", index];
    if (tokens === undefined && cost === undefined) yield { path, message: "limits nothing. Give tokens or cost." };
    if (cost !== undefined && !canPriceBudgets(config)) {
      const message =
        "is in money, but the config has no prices. Add prices or listPrices: true, or give the budget in tokens.";
      yield { path: [...path, "cost"], message };
    }
  }
}

function* refersTo(id: string, what: string, known: readonly { id: string }[], path: ConfigPath): Problems {
  if (known.some((entry) => entry.id === id)) return;
  const ids = known.map((entry) => entry.id);
  yield { path, message: `names no known ${what}. ${suggest(id, ids)}` };
}

function* exactlyOne(entry: object, keys: readonly string[], path: ConfigPath): Problems {
  const given = keys.filter((key) => key in entry);
  if (given.length === 0) yield { path, message: `has no credential. Give one of: ${keys.join(", ")}.` };
  if (given.length > 1) yield { path, message: `has ${given.join(" and ")}. Keep one.` };
}

function* repeats(values: readonly (readonly [string | undefined, ConfigPath])[]): Problems {
  const firstSeen = new Map<string, ConfigPath>();
  for (const [value, path] of values) {
    if (value === undefined) continue;
    const first = firstSeen.get(value);
    if (first) yield { path, message: `is the same as ${formatPath(first)}. Give each its own.` };
    else firstSeen.set(value, path);
  }
}
