import type { ListedKey } from "@turnpike/core";
import { printable } from "@turnpike/ops";
import { KeyManager, Keyring } from "@turnpike/server";
import { type ConfigOption, readConfigWithoutSecrets } from "../find-config.js";
import { formatJson, formatTable } from "../output/table.js";
import { withState } from "../with-state.js";

type ListFlags = ConfigOption & { readonly json?: boolean };
/** Any other flag is named as the client's key in the config is. */
type SettingFlags = ListFlags & { readonly budget?: readonly object[] };

const NO_SUCH_KEY = 'No key has that id or fingerprint. "turnpike keys list" shows them.';

export async function createKey(
  id: string,
  { admin, ...flags }: SettingFlags & { readonly admin?: boolean },
): Promise<void> {
  const created = await withKeys(flags, (keys) =>
    keys.create({ id, ...settingsIn(flags) }, admin ? "admin" : "client"),
  );
  console.log(flags.json ? formatJson(created) : created.key);
  if (!flags.json)
    console.error("Save this key now: only its hash is kept. A running gateway takes it within a second.");
  warnOfProblems([created]);
}

export async function updateKeys(
  name: string,
  { unset = [], ...flags }: SettingFlags & { readonly unset?: readonly string[] },
): Promise<void> {
  const settings = settingsIn(flags);
  const removed = unset.map(settingNamed);
  const contradicted = removed.find((setting) => setting in settings);
  if (contradicted) throw new Error(`${contradicted} is both set and unset. Choose one.`);
  const changes = { ...settings, ...Object.fromEntries(removed.map((setting) => [setting, null])) };
  if (Object.keys(changes).length === 0) throw new Error("Nothing is to change. Give a setting, or --unset.");
  const updated = await withKeys(flags, (keys) =>
    keys.updateAll(
      keysNamed(keys, name).map(({ fingerprint }) => fingerprint),
      changes,
    ),
  );
  console.log(flags.json ? formatJson(updated) : `Updated ${counted(updated)}.`);
  warnOfProblems(updated);
}

export async function listKeys(flags: ListFlags): Promise<void> {
  // Without the variables that hold the config's keys, their fingerprints are not known.
  const keys = (await withKeys(flags, (manager) => manager.list())).map((key) =>
    key.source === "config" ? { ...key, fingerprint: undefined, problems: undefined } : key,
  );
  if (flags.json) return console.log(formatJson(keys));
  if (keys.length === 0) return console.log('There are no keys yet. Make one with "turnpike keys create ID".');
  const rows = keys.map((key) => [
    key.id,
    key.role,
    key.source,
    key.fingerprint ?? "",
    key.createdAt?.slice(0, 10) ?? "",
    key.team ?? "",
    describeLimits(key),
  ]);
  console.log(formatTable(["ID", "ROLE", "SOURCE", "FINGERPRINT", "CREATED", "TEAM", "LIMITS"], rows));
  warnOfProblems(keys);
}

function warnOfProblems(keys: readonly Partial<ListedKey>[]): void {
  for (const { id, fingerprint = "config", expiresAt, problems = [] } of keys) {
    const expiry = expiresAt && Date.parse(expiresAt) <= Date.now() ? [`This key expired at ${expiresAt}.`] : [];
    for (const problem of [...problems, ...expiry]) console.error(printable(`${id} (${fingerprint}): ${problem}`));
  }
}

export async function revokeKeys(name: string, flags: ConfigOption): Promise<void> {
  const named = await withKeys(flags, (keys) =>
    keysNamed(keys, name).map((key) => (key.source === "generated" ? keys.revoke(key.fingerprint) : key)),
  );
  const revoked = named.filter(({ source }) => source === "generated");
  if (revoked.length > 0) console.log(`Revoked ${counted(revoked)}.`);
  if (revoked.length < named.length) {
    throw new Error(`The key of "${printable(name)}" in the config still works. Remove the client from the file.`);
  }
}

async function withKeys<Result>(flags: ConfigOption, work: (keys: KeyManager) => Result): Promise<Result> {
  const config = await readConfigWithoutSecrets(flags);
  return withState(config, (stores) => work(new KeyManager(new Keyring(stores), config)));
}

function keysNamed(keys: KeyManager, name: string): ListedKey[] {
  const named = keys.list().filter(({ id, fingerprint }) => id === name || fingerprint === name);
  if (named.length === 0) throw new Error(NO_SUCH_KEY);
  return named;
}

function settingsIn({ config: _file, json: _json, budget, ...settings }: SettingFlags): object {
  return budget ? { ...settings, budgets: budget } : settings;
}

/** Takes the name of an option, such as `tokens-per-day`, as well as that of the config. */
function settingNamed(name: string): string {
  return name === "budget" ? "budgets" : name.replace(/-(\w)/g, (_, letter) => letter.toUpperCase());
}

function counted({ length }: readonly ListedKey[]): string {
  return `${length} ${length === 1 ? "key" : "keys"}`;
}

function describeLimits(key: Partial<ListedKey>): string {
  const { models, accounts, requestsPerMinute, maxConcurrent, tokensPerDay, expiresAt, budgets = [] } = key;
  const budgetTexts = budgets.flatMap(({ per, ...amounts }) =>
    Object.entries(amounts).map(([unit, amount]) => `${unit}=${amount}/${per}`),
  );
  const given = Object.entries({ models, accounts, requestsPerMinute, maxConcurrent, tokensPerDay, expiresAt }).filter(
    ([, limit]) => limit !== undefined,
  );
  return [...given.map(([key, limit]) => `${key}=${limit}`), ...budgetTexts].join(" ");
}
