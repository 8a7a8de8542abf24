import { type Credentials, type HeaderMap, settleWithin, TurnFailure } from "@turnpike/core";
import { bearer, type CredentialSource } from "./credentials.js";
import { SettingError } from "./setting-error.js";

const READ_TIMEOUT_MS = 15_000;

/** A key that is read once, unless it is `known` already, and once more each time that the upstream refuses it. */
export function apiKeySource(read: () => Promise<string>, headers: HeaderMap, known?: string): CredentialSource {
  let current = known === undefined ? undefined : Promise.resolve(bearer(known, headers));
  let reading: Promise<Credentials> | undefined;

  const load = async (): Promise<Credentials> => {
    try {
      const key = await settleWithin(READ_TIMEOUT_MS, read());
      if (key === undefined) throw new SettingError(`apiKey gave no answer in ${READ_TIMEOUT_MS / 1000} s.`);
      current = Promise.resolve(bearer(key, headers));
      return await current;
    } catch (error) {
      // The error of a secrets manager may quote what it holds.
      const why = error instanceof SettingError ? error.message : "the apiKey function failed.";
      const message = `The account's key could not be read: ${why}`;
      throw new TurnFailure({ blame: "account", reason: "unavailable", phase: "connect", message, cause: error });
    }
  };
  const reload = (): Promise<Credentials> => {
    reading ??= load().finally(() => {
      reading = undefined;
    });
    return reading;
  };
  return {
    credentials: () => current ?? reload(),
    renew: async (refused) => {
      const inUse = await current;
      return (inUse !== undefined && inUse.fingerprint !== refused) || (await reload()).fingerprint !== refused;
    },
  };
}
