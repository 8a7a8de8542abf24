import { type Account, createTurn, type RoutedTurn, type Turn, type TurnOptions, TurnRequest } from "@turnpike/core";
import type { Json } from "../json.js";
import { DEFAULT_MODEL } from "../mock/settings.js";

/** What a turn has besides its body. By default it comes over HTTP from the client `test`. */
export type TurnDetails = Partial<Omit<TurnOptions, "request">>;

/**
 * A turn whose body is `body`, laid over a model and a short input. A field set to `undefined` is left out.
 *
 * @example turnFor({ model: "small" }, { client: { id: "ci" }, via: "websocket" })
 */
export function turnFor(body: Json = {}, details: TurnDetails = {}): Turn {
  const request = TurnRequest.of({ model: DEFAULT_MODEL, input: "Hello.", ...body });
  return createTurn({ client: { id: "test" }, ...details, request });
}

/** The same turn after account selection. Without an `account` it gets `fakeAccount()`. */
export function routedTurnFor(body: Json = {}, details: TurnDetails & { account?: Account } = {}): RoutedTurn {
  const { account = fakeAccount(), ...others } = details;
  return { ...turnFor(body, others), account };
}

/** `baseUrl` and `apiKey` make the route and the credentials. Any other field replaces the account's own. */
export type FakeAccountOptions = Partial<Account> & { baseUrl?: string; apiKey?: string };

/**
 * An unlimited account with a fixed key, which changes no request. Its default base URL is a name that never resolves.
 *
 * @example fakeAccount("b", { priority: 1 })
 */
export function fakeAccount(id = "a", options: FakeAccountOptions = {}): Account {
  const { baseUrl = "http://upstream.invalid/v1", apiKey = `sk-mock-${id}`, ...changes } = options;
  return {
    id,
    kind: "openai",
    route: { key: baseUrl, baseUrl },
    priority: 0,
    transport: "auto",
    maxConcurrent: Number.POSITIVE_INFINITY,
    disabled: false,
    stores: true,
    zstd: false,
    credentials: async () => ({ headers: { authorization: `Bearer ${apiKey}` }, fingerprint: `key-of-${id}` }),
    renew: async () => false,
    prepare: (request) => request,
    ...changes,
  };
}
