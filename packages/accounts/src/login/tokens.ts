/** A ChatGPT login, in the words of `auth.json`. */
export interface Tokens {
  readonly access_token: string;
  /** Empty or missing where the login cannot be refreshed. */
  readonly refresh_token?: string | undefined;
  readonly id_token?: string | undefined;
  readonly account_id?: string | undefined;
}

export interface Login {
  readonly tokens: Tokens;
  /** Unix milliseconds, where known. */
  readonly refreshedAt: number | undefined;
}

interface Claims {
  readonly exp?: unknown;
  readonly "https://api.openai.com/auth"?: AuthClaims;
}

interface AuthClaims {
  readonly chatgpt_account_id?: string;
  readonly chatgpt_account_is_fedramp?: boolean;
}

const REFRESH_AHEAD_MS = 5 * 60_000;
const ASSUMED_LIFETIME_MS = 8 * 24 * 60 * 60_000;

/** A token that does not say is good until the upstream refuses it. */
export function expiryOf({ tokens }: Login): number {
  const { exp } = claimsOf(tokens.access_token);
  return typeof exp === "number" ? exp * 1000 : Number.POSITIVE_INFINITY;
}

export function refreshDueAt(login: Login): number {
  const expiresAt = expiryOf(login);
  if (Number.isFinite(expiresAt)) return expiresAt - REFRESH_AHEAD_MS;
  return (login.refreshedAt ?? Number.POSITIVE_INFINITY) + ASSUMED_LIFETIME_MS;
}

export function chatgptAccountOf(tokens: Tokens): string | undefined {
  return tokens.account_id || authClaim(tokens, "chatgpt_account_id");
}

/** Whether the login belongs to a FedRAMP workspace, which has a backend of its own. */
export function isFedramp(tokens: Tokens): boolean {
  return authClaim(tokens, "chatgpt_account_is_fedramp") === true;
}

function authClaim<Name extends keyof AuthClaims>(tokens: Tokens, name: Name): AuthClaims[Name] {
  const claimIn = (token: string | undefined): AuthClaims[Name] =>
    claimsOf(token)["https://api.openai.com/auth"]?.[name];
  return claimIn(tokens.access_token) || claimIn(tokens.id_token);
}

/** The signature is the upstream's to check. */
function claimsOf(token: string | undefined): Claims {
  try {
    return JSON.parse(String(Buffer.from(token?.split(".")[1] ?? "", "base64url"))) ?? {};
  } catch {
    return {};
  }
}
