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
  readonly "https://api.openai.com/auth"?: { readonly chatgpt_account_id?: string };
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
  const claimed = (token: string | undefined): string | undefined =>
    claimsOf(token)["https://api.openai.com/auth"]?.chatgpt_account_id;
  return tokens.account_id || claimed(tokens.access_token) || claimed(tokens.id_token);
}

/** The signature is the upstream's to check. */
function claimsOf(token: string | undefined): Claims {
  try {
    return JSON.parse(String(Buffer.from(token?.split(".")[1] ?? "", "base64url"))) ?? {};
  } catch {
    return {};
  }
}
