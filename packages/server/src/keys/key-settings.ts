import { CLIENT_KEYS, type Config, ConfigError, formatPath, parseClient, suggest, throwIfAny } from "@turnpike/config";
import { KeyError } from "@turnpike/core";
import type { KeyRecord } from "./keyring.js";

type Settings = KeyRecord["client"];

const CREDENTIALS = ["key", "keyHash"];
const SETTINGS = CLIENT_KEYS.filter((name) => !CREDENTIALS.includes(name));

/** Reads a generated key's settings as the config's `clients` are read. @throws KeyError (400) */
export function readSettings(given: object, config: Config): Settings {
  try {
    throwIfAny(
      Object.entries(given).flatMap(([name, value]) => {
        if (CREDENTIALS.includes(name)) return { path: [name], message: "cannot be chosen. Turnpike makes the key." };
        // The schema takes a null for a setting that is not given, so a misspelt removal would pass unseen.
        const isMisspelt = value === null && !SETTINGS.includes(name);
        return isMisspelt ? { path: [name], message: `is not a known key. ${suggest(name, SETTINGS)}` } : [];
      }),
    );
    return parseClient(given, config);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const path = error.problems[0]?.path ?? [];
    throw new KeyError(
      400,
      error.message.replace(/^The config/gm, "The body"),
      path.length ? formatPath(path) : undefined,
    );
  }
}

/** The settings as the config spells them, which `readSettings` reads back. */
export function spellSettings({ expiresAt, ...rest }: Settings): Omit<Settings, "expiresAt"> & { expiresAt?: string } {
  return expiresAt === undefined ? rest : { ...rest, expiresAt: new Date(expiresAt).toISOString() };
}
