import { parseClient } from "@turnpike/config";
import type { Client } from "@turnpike/core";
import { fingerprintOf, Keyring, keyProblems } from "@turnpike/server";
import { type ConfigOption, readConfigWithoutSecrets } from "../find-config.js";
import { formatJson, formatTable, printable } from "../output/table.js";
import { withState } from "../with-state.js";

type ListFlags = ConfigOption & { readonly json?: boolean };
/** Any other flag is named as the client's key in the config is. */
type CreateFlags = ListFlags & { readonly admin?: boolean; readonly budget?: readonly object[] };

interface ListedKey extends Client {
  readonly role: string;
  readonly source: string;
  readonly fingerprint?: string;
  readonly createdAt?: string;
  readonly problems?: readonly string[];
}

export async function createKey(id: string, flags: CreateFlags): Promise<void> {
  const { config: _file, json, admin, budget: budgets, ...limits } = flags;
  const config = await readConfigWithoutSecrets(flags);
  const client = parseClient({ id, budgets, ...limits }, config);
  if (admin && config.admin?.key) throw new Error("The config sets admin.key, so that is the only admin key.");
  if (!admin && config.clients?.some((configured) => configured.id === client.id)) {
    throw new Error(`The config has a client "${printable(id)}". Change its key there, or choose another id.`);
  }
  const role = admin ? "admin" : "client";
  const key = await withState(config, (stores) => new Keyring(stores).create(role, client));
  console.log(json ? formatJson({ ...client, role, key }) : key);
  if (!json) console.error("Save this key now: only its hash is kept. A running gateway takes it within a second.");
}

export async function listKeys(flags: ListFlags): Promise<void> {
  const config = await readConfigWithoutSecrets(flags);
  const made = await withState(config, (stores) => new Keyring(stores).list());
  const keys: ListedKey[] = [
    ...(config.clients ?? []).map(({ key: _key, keyHash: _hash, ...client }) => ({
      ...client,
      role: "client",
      source: "config",
    })),
    ...made.map(({ client, role, keyHash, createdAt }) => ({
      ...client,
      role,
      source: "generated",
      fingerprint: fingerprintOf(keyHash),
      createdAt: new Date(createdAt).toISOString(),
      problems: keyProblems(client, config).map(({ message }) => message),
    })),
  ];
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
  for (const { id, fingerprint, problems = [] } of keys) {
    for (const problem of problems) console.error(printable(`${id} (${fingerprint}): ${problem}`));
  }
}

export async function revokeKeys(name: string, flags: ConfigOption): Promise<void> {
  const config = await readConfigWithoutSecrets(flags);
  const revoked = await withState(config, (stores) => {
    const keyring = new Keyring(stores);
    const named = keyring.list().filter(({ client, keyHash }) => client.id === name || fingerprintOf(keyHash) === name);
    for (const { keyHash } of named) keyring.revoke(keyHash);
    return named.length;
  });
  if (revoked > 0) console.log(`Revoked ${revoked} ${revoked === 1 ? "key" : "keys"}.`);
  if (config.clients?.some(({ id }) => id === name)) {
    throw new Error(`The key of "${printable(name)}" in the config still works. Remove the client from the file.`);
  }
  if (revoked === 0) throw new Error('No key has that id or fingerprint. "turnpike keys list" shows them.');
}

function describeLimits({ models, accounts, requestsPerMinute, tokensPerDay, budgets = [] }: Client): string {
  const budgetTexts = budgets.flatMap(({ per, ...amounts }) =>
    Object.entries(amounts).map(([unit, amount]) => `${unit}=${amount}/${per}`),
  );
  const given = Object.entries({ models, accounts, requestsPerMinute, tokensPerDay }).filter(
    ([, limit]) => limit !== undefined,
  );
  return [...given.map(([key, limit]) => `${key}=${limit}`), ...budgetTexts].join(" ");
}
