import type { Config } from "@turnpike/config";
import { hashKey, type KeyControl, KeyError, type KeyQuery, type ListedKey } from "@turnpike/core";
import { keyProblems } from "./key-problems.js";
import { readSettings, spellSettings } from "./key-settings.js";
import { configuredClients, fingerprintOf, type KeyRecord, type Keyring } from "./keyring.js";

/** A generated key, or without `createdAt` one of the config's. */
type KnownKey = Omit<KeyRecord, "createdAt"> & { readonly keyHash: string; readonly createdAt?: number };

/** The rules for listing and changing keys under one config, for the `keys` commands and the admin API alike. */
export class KeyManager implements KeyControl {
  readonly #keyring: Keyring;
  readonly #config: Config;
  readonly #configured: readonly KnownKey[];

  constructor(keyring: Keyring, config: Config) {
    this.#keyring = keyring;
    this.#config = config;
    this.#configured = configuredClients(config).map(({ keyHash, ...client }) => ({ role: "client", client, keyHash }));
  }

  /** The config's keys, then the generated ones from the oldest. */
  list(): ListedKey[] {
    return this.#all().map((key) => this.#describe(key));
  }

  page({ search, offset, limit }: KeyQuery): ReturnType<KeyControl["page"]> {
    const wanted = foldCase(search.trim());
    const matches = ({ client: { id, team = "" }, keyHash }: KnownKey): boolean =>
      !wanted || [id, team, fingerprintOf(keyHash)].some((text) => foldCase(text).includes(wanted));
    const found = [...this.#keyring.list().reverse(), ...this.#configured].filter(matches);
    return { keys: found.slice(offset, offset + limit).map((key) => this.#describe(key)), total: found.length };
  }

  get(fingerprint: string): ListedKey {
    return this.#describe(this.#find(fingerprint));
  }

  create(settings: object, role: KeyRecord["role"] = "client"): ListedKey & { readonly key: string } {
    const client = readSettings(settings, this.#config);
    if (role === "admin" && this.#config.admin?.key) {
      throw new KeyError(409, "The config sets admin.key, so that is the only admin key.");
    }
    if (role === "client" && this.#configured.some((configured) => configured.client.id === client.id)) {
      throw new KeyError(
        409,
        `The config has a client "${client.id}". Change its key there, or choose another id.`,
        "id",
      );
    }
    const key = this.#keyring.create(role, client);
    const keyHash = hashKey(key);
    return { ...this.#describe({ ...(this.#keyring.find(keyHash) as KeyRecord), keyHash }), key };
  }

  update(fingerprint: string, changes: object): ListedKey {
    return this.updateAll([fingerprint], changes)[0] as ListedKey;
  }

  /** Changes all of these keys, or none. */
  updateAll(fingerprints: readonly string[], changes: object): ListedKey[] {
    const updated = fingerprints.map((fingerprint) => {
      const key = this.#findGenerated(fingerprint);
      if (key.role === "admin") throw new KeyError(409, "An admin key has no settings.");
      const client = readSettings({ ...spellSettings(key.client), ...changes }, this.#config);
      if (client.id === key.client.id) return { ...key, client };
      throw new KeyError(400, "id cannot be changed, since it owns conversations and counts. Create a new key.", "id");
    });
    for (const { keyHash, client } of updated) this.#keyring.update(keyHash, client);
    return updated.map((key) => this.#describe(key));
  }

  revoke(fingerprint: string): ListedKey {
    const key = this.#findGenerated(fingerprint);
    this.#keyring.revoke(key.keyHash);
    return this.#describe(key);
  }

  #all(): KnownKey[] {
    return [...this.#configured, ...this.#keyring.list()];
  }

  #find(fingerprint: string): KnownKey {
    const found = this.#all().find(({ keyHash }) => fingerprintOf(keyHash) === fingerprint.toLowerCase());
    if (found) return found;
    throw new KeyError(404, "No key has that fingerprint. It may have been revoked.");
  }

  #findGenerated(fingerprint: string): KnownKey {
    const key = this.#find(fingerprint);
    if (key.createdAt !== undefined) return key;
    throw new KeyError(409, `The key of "${key.client.id}" is in the config. Change or remove it there.`);
  }

  #describe({ client, role, keyHash, createdAt }: KnownKey): ListedKey {
    return {
      ...spellSettings(client),
      role,
      source: createdAt === undefined ? "config" : "generated",
      fingerprint: fingerprintOf(keyHash),
      ...(createdAt !== undefined && { createdAt: new Date(createdAt).toISOString() }),
      problems: keyProblems(client, this.#config).map(({ message }) => message),
    };
  }
}

function foldCase(text: string): string {
  return text.normalize().toLowerCase();
}
