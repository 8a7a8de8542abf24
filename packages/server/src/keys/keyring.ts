import { randomBytes } from "node:crypto";
import type { Config } from "@turnpike/config";
import { type Client, hashKey, type SharedMap, type Stores } from "@turnpike/core";

/** What is kept of a key that Turnpike made. The key itself is not. */
export interface KeyRecord {
  readonly role: "client" | "admin";
  readonly client: Omit<Client, "keyHash">;
  /** Unix milliseconds. */
  readonly createdAt: number;
}

/** Tells a client's keys apart, and is safe to show. */
export function fingerprintOf(keyHash: string): string {
  return keyHash.slice(0, 12);
}

export function newKey(role: KeyRecord["role"]): string {
  return `${role === "admin" ? "tpa" : "tpk"}_${randomBytes(24).toString("hex")}`;
}

/** The config's clients, each with its key's hash and without the key. */
export function configuredClients({ clients = [] }: Config): (Client & { readonly keyHash: string })[] {
  return clients.map(({ key, ...client }) => ({ ...client, keyHash: client.keyHash ?? hashKey(key as string) }));
}

/** The keys that Turnpike made, by their hashes, in a map that outlives a restart and is shared by replicas. */
export class Keyring {
  readonly #records: SharedMap<KeyRecord>;

  constructor(stores: Pick<Stores, "map">) {
    this.#records = stores.map("keys", { durable: true, finalDeletes: true });
  }

  /** Returns the key. This is the only time that it can be seen. */
  create(role: KeyRecord["role"], client: KeyRecord["client"], ttlMs?: number): string {
    const key = newKey(role);
    this.#records.set(hashKey(key), { role, client, createdAt: Date.now() }, ttlMs);
    return key;
  }

  find(keyHash: string): KeyRecord | undefined {
    return this.#records.get(keyHash);
  }

  /** Oldest first. */
  list(): (KeyRecord & { readonly keyHash: string })[] {
    // Field by field: with 10,000 keys, spreading each record triples the time.
    const records = Array.from(this.#records.entries(), ([keyHash, { role, client, createdAt }]) => ({
      role,
      client,
      createdAt,
      keyHash,
    }));
    return records.sort((a, b) => a.createdAt - b.createdAt);
  }

  update(keyHash: string, client: KeyRecord["client"]): void {
    const record = this.find(keyHash);
    if (record) this.#records.set(keyHash, { ...record, client });
  }

  watch(listener: (keyHash: string, after: KeyRecord | undefined, before: KeyRecord | undefined) => void): void {
    this.#records.watch?.(listener);
  }

  revoke(keyHash: string): void {
    this.#records.delete(keyHash);
  }
}
