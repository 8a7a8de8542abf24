import { type Credentials, type HeaderMap, settleWithin, type TurnFailure, toHeaderMap } from "@turnpike/core";
import { bearer, type CredentialSource } from "../credentials.js";
import { type KeeperParts, LoginKeeper } from "./login-keeper.js";
import { chatgptAccountOf, expiryOf, isFedramp, type Login } from "./tokens.js";

/** Between tries at a refresh or a save that failed, while the token is still good. */
const RETRY_AFTER_MS = 10_000;
/** How long turns wait for a refresh that they could do without. */
const OPTIONAL_REFRESH_WAIT_MS = 3000;

interface TokenInUse {
  readonly accessToken: string;
  readonly credentials: Credentials;
  readonly expiresAt: number;
}

/** A ChatGPT login's credentials. While the token is fresh, asking for them costs a look at the clocks. */
export function loginSource(parts: KeeperParts, saved: Login, headers: HeaderMap): CredentialSource {
  const keeper = new LoginKeeper(parts, saved);
  let current = tokenOf(keeper.login, headers);
  /** By the wall clock, as the token's expiry is. */
  let checkAt = keeper.dueAt;
  /** By `performance.now()`: when to try again at a refresh or a save that failed. */
  let retryAt = keeper.isUnsaved ? 0 : Number.POSITIVE_INFINITY;
  let updating: Promise<void> | undefined;
  let waitUntil = 0;

  const runUpdate = async (refused: string | undefined): Promise<void> => {
    waitUntil = performance.now() + OPTIONAL_REFRESH_WAIT_MS;
    try {
      await keeper.update(refused);
      checkAt = keeper.dueAt;
      retryAt = keeper.isUnsaved ? performance.now() + RETRY_AFTER_MS : Number.POSITIVE_INFINITY;
    } catch (error) {
      const { reason, message } = error as TurnFailure;
      parts.logger.warn({ account: parts.accountId, reason }, message);
      checkAt = expiryOf(keeper.login);
      retryAt = performance.now() + RETRY_AFTER_MS;
      throw error;
    } finally {
      current = tokenOf(keeper.login, headers);
      updating = undefined;
    }
  };
  const update = (refused?: string): Promise<void> => {
    updating ??= runUpdate(refused);
    return updating;
  };
  const isValid = (): boolean => Date.now() < current.expiresAt;

  return {
    credentials: async () => {
      if (Date.now() < checkAt && performance.now() < retryAt) return current.credentials;
      try {
        const updated = update();
        if (isValid()) await settleWithin(Math.max(0, waitUntil - performance.now()), updated);
        if (!isValid()) await updated;
      } catch (error) {
        if (!isValid()) throw error;
      }
      return current.credentials;
    },
    renew: async (refused) => {
      const isReplaced = (): boolean => current.credentials.fingerprint !== refused;
      try {
        // An update that is under way may not know that the token was refused.
        if (!isReplaced()) await updating;
        if (!isReplaced()) await update(current.accessToken);
      } catch (error) {
        if (!isReplaced() && (error as TurnFailure).reason !== "unauthorized") throw error;
      }
      return isReplaced();
    },
  };
}

function tokenOf(login: Login, headers: HeaderMap): TokenInUse {
  const accessToken = login.tokens.access_token;
  const all = toHeaderMap({
    "chatgpt-account-id": chatgptAccountOf(login.tokens),
    "x-openai-fedramp": isFedramp(login.tokens) ? "true" : undefined,
    ...headers,
  });
  return { accessToken, credentials: bearer(accessToken, all), expiresAt: expiryOf(login) };
}
