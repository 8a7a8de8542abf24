import type { Client } from "./client.js";

/** A key as an operator may see it, with its settings as the config spells them. */
export interface ListedKey extends Omit<Client, "keyHash" | "expiresAt"> {
  readonly role: "client" | "admin";
  readonly source: "generated" | "config";
  /** The start of the key's hash. */
  readonly fingerprint: string;
  /** An ISO time, as is `expiresAt`. A key of the config has none. */
  readonly createdAt?: string;
  readonly expiresAt?: string;
  /** What it relies on that has left the config. */
  readonly problems: readonly string[];
}

export interface KeyQuery {
  /** Part of an id, a team or a fingerprint, in any case. */
  readonly search: string;
  readonly offset: number;
  readonly limit: number;
}

/** A change to keys that is refused. Nothing has changed. */
export class KeyError extends Error {
  override readonly name = "KeyError";
  readonly status: 400 | 404 | 409 | 413;
  /** Such as `budgets[0].tokens`. */
  readonly field: string | undefined;

  constructor(status: KeyError["status"], message: string, field?: string) {
    super(message);
    this.status = status;
    this.field = field;
  }
}

/** What the admin API does with keys. Each method but `page` can throw a `KeyError`. */
export interface KeyControl {
  /** Newest first, with the config's keys last. `total` counts all that match. */
  page(query: KeyQuery): { readonly keys: ListedKey[]; readonly total: number };
  get(fingerprint: string): ListedKey;
  /** This is the only time that `key` can be seen. */
  create(settings: object): ListedKey & { readonly key: string };
  /** A setting that is `null` is removed, and one that is left out stays. */
  update(fingerprint: string, changes: object): ListedKey;
  revoke(fingerprint: string): ListedKey;
}
