import type { IncomingHttpHeaders } from "node:http";
import { type Client, refusal, TurnFailure } from "@turnpike/core";

export interface Caller {
  readonly headers: IncomingHttpHeaders;
  /** The Bearer token, `api-key` or `x-api-key`. */
  readonly key: string | undefined;
}

/**
 * Identifies a caller, for each HTTP request or upgrade, before any body is read. `undefined` refuses with 401,
 * and a thrown `TurnFailure` as it says. The client's `expiresAt` is checked on every turn.
 */
export type Authenticate = (caller: Caller) => Client | undefined | Promise<Client | undefined>;

const NO_KEY = 'No key was sent. Send your Turnpike client key as "Authorization: Bearer KEY".';
const UNKNOWN_KEY =
  "The key is not valid at this gateway. Send a Turnpike client key, not an upstream's or the admin key.";

/** Whose key a refusal was for, so that the operator can see who needs a new one. */
export const expiredClients: WeakMap<TurnFailure, Client> = new WeakMap();

/** @throws TurnFailure unless `authenticate` names a client that may call. */
export async function identify(authenticate: Authenticate, headers: IncomingHttpHeaders): Promise<Client> {
  const bearer = /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
  const apiKey = (headers["api-key"] ?? headers["x-api-key"])?.toString();
  const key = bearer ?? apiKey;
  let client = await authenticate({ headers, key });
  // Claude Code can send both, with its own login as the Bearer token.
  if (!client && apiKey && apiKey !== key) client = await authenticate({ headers, key: apiKey });
  if (!client) throw refusal(401, "invalid_api_key", key ? UNKNOWN_KEY : NO_KEY);
  if ((client.expiresAt ?? Infinity) <= Date.now()) {
    const expired = refusal(401, "invalid_api_key", "The key has expired. Ask the gateway's operator for a new one.");
    expiredClients.set(expired, client);
    throw expired;
  }
  // Callers without an id would share one history.
  if (typeof client.id === "string" && client.id) return client;
  const message = 'The authenticate hook returned a client without an "id" that is a string.';
  throw new TurnFailure({ blame: "gateway", phase: "admission", message });
}
