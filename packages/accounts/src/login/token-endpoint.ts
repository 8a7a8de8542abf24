import { type Route, TurnFailure } from "@turnpike/core";
import { isSecret } from "../credentials.js";
import { callJson } from "../network/call-json.js";
import type { Network } from "../network/network.js";
import type { Tokens } from "./tokens.js";

export const DEFAULT_TOKEN_URL = "https://auth.openai.com/oauth/token";

/** A refresh token works only with the OAuth client that it was issued to. */
const CLIENT_ID = "app_EMoamEEZ73f0CkXaXp7hrann";

const PERMANENT_CODES: ReadonlySet<string | undefined> = new Set([
  "invalid_grant",
  "refresh_token_expired",
  "refresh_token_reused",
  "refresh_token_invalidated",
  "token_expired",
  "token_invalidated",
  "app_session_terminated",
  "account_session_expired",
]);

/**
 * Spends the refresh token. A token that the reply leaves out keeps its old value.
 * @throws TurnFailure with the reason `unauthorized` when the login has ended, and another when the fault may pass.
 */
export async function requestTokens(network: Network, route: Route, url: string, old: Tokens): Promise<Tokens> {
  const body = { client_id: CLIENT_ID, grant_type: "refresh_token", refresh_token: old.refresh_token };
  const reply = await callJson(network, route, { url, body }).catch((failure: TurnFailure) => {
    throw asRefreshFailure(failure);
  });
  const issued = Object.entries(reply ?? {}).filter(
    ([name, value]) => /^(id|access|refresh)_token$/.test(name) && isSecret(value),
  );
  if (issued.length > 0) return { ...old, ...Object.fromEntries(issued) };
  const message = "The login could not be refreshed: the token endpoint's reply holds no token. Check tokenUrl.";
  throw new TurnFailure({ blame: "upstream", reason: "protocol", phase: "connect", message });
}

export function loginEnded(why: string): TurnFailure {
  const message = `The login has ended (${why}). Run "codex login" to write its authFile again.`;
  return new TurnFailure({ blame: "account", reason: "unauthorized", phase: "connect", message });
}

function asRefreshFailure(failure: TurnFailure): TurnFailure {
  if (failure.blame === "route") {
    return failure.with({ phase: "connect", message: `The login could not be refreshed. ${failure.message}` });
  }
  // OAuth's own form, `{"error":"invalid_grant"}`, is read as a message.
  const code = [failure.code, failure.type, failure.message].find((word) => PERMANENT_CODES.has(word));
  const status = `status ${failure.status}`;
  if (code !== undefined || failure.status === 401) return loginEnded(code ?? status);
  const message = `The login could not be refreshed: the token endpoint answered with ${status}.`;
  return new TurnFailure({ blame: "upstream", reason: "server_error", phase: "connect", message });
}
