import { type Client, hashKey, refusal } from "@turnpike/core";
import type { Authenticate, Caller } from "@turnpike/endpoints";
import type { CheckedOptions } from "../gateway-options.js";
import { keyProblems } from "./key-problems.js";
import { configuredClients, type Keyring } from "./keyring.js";

const NO_CLIENTS =
  "This gateway has no clients, so no key is valid. Give it clients, authenticate, or a stateDir that holds keys.";

/** Who may call, under one version of the config. */
export class Access {
  readonly #configured = new Map<string, Client>();
  readonly #adminKeyHash: string | undefined;
  readonly #keyring: Keyring;
  readonly #config: CheckedOptions["config"];
  /** Only in-process callers, since no key can exist. */
  readonly #isClosed: boolean;
  readonly #hook: Authenticate | undefined;

  constructor({ config, host }: CheckedOptions, keyring: Keyring) {
    for (const client of configuredClients(config)) this.#configured.set(client.keyHash, client);
    this.#adminKeyHash = config.admin?.key && hashKey(config.admin.key);
    this.#keyring = keyring;
    this.#config = config;
    this.#hook = host.authenticate;
    this.#isClosed = this.#configured.size === 0 && !host.authenticate && !config.stateDir && !host.stores;
  }

  authenticate(caller: Caller): ReturnType<Authenticate> {
    if (this.#isClosed) throw refusal(401, "invalid_api_key", NO_CLIENTS);
    return (caller.key ? this.#find(hashKey(caller.key)) : undefined) ?? this.#hook?.(caller);
  }

  /**
   * The client as it is now, for a socket that was opened earlier. `undefined` once its key is gone.
   * @throws TurnFailure (403) for a generated key that the config has left behind.
   */
  current(client: Client): Client | undefined {
    if (client.keyHash === undefined) return client;
    const configured = this.#configured.get(client.keyHash);
    if (configured) return configured;
    const generated = this.#generated(client.keyHash);
    const problem = generated && keyProblems(generated, this.#config).find(({ refuses }) => refuses);
    if (problem) throw refusal(403, "key_outdated", problem.message);
    return generated;
  }

  /** A key in the config is the only admin key. Without one, those that Turnpike made count. */
  isAdminKey(key: string): boolean {
    const keyHash = hashKey(key);
    return this.#adminKeyHash ? keyHash === this.#adminKeyHash : this.#keyring.find(keyHash)?.role === "admin";
  }

  #find(keyHash: string): Client | undefined {
    return this.#configured.get(keyHash) ?? this.#generated(keyHash);
  }

  #generated(keyHash: string): Client | undefined {
    const made = this.#keyring.find(keyHash);
    return made?.role === "client" ? { ...made.client, keyHash } : undefined;
  }
}
