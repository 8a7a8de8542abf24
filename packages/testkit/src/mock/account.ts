import { randomUUID } from "node:crypto";
import type { Json } from "../json.js";
import { type FaultPlan, FaultScript, type When } from "./fault-script.js";
import { FLAVORS, type Flavor } from "./flavors.js";
import { encryptedContent } from "./ids.js";
import { type AuthFile, Logins } from "./logins.js";
import { ModelLimits } from "./model-limits.js";
import { Records } from "./records.js";
import type { AccountSettings } from "./settings.js";
import type { StoredResponse } from "./stored-responses.js";

/** One account of the mock: its credential, its script and the records of what it has seen. */
export class MockAccount extends Records {
  readonly id: string;
  /** What the `codex` flavor expects in `chatgpt-account-id`. */
  readonly chatgptAccountId: string;
  readonly settings: AccountSettings;
  /** Starts as `sk-mock-<id>`, so that another process can know it. */
  apiKey: string;
  /** Creates and compactions running now, and the most that ever ran at once. */
  readonly load = { running: 0, peak: 0 };
  /** @internal */
  readonly script = new FaultScript();
  /** @internal */
  readonly stored = new Map<string, StoredResponse>();
  /** @internal The items of each `conversation` so far. */
  readonly conversations = new Map<string, Json[]>();
  /** @internal */
  readonly limits = new ModelLimits();
  /** @internal */
  readonly logins: Logins;
  readonly #origin: string;
  readonly #credentials: Map<string, MockAccount>;

  constructor(id: string, origin: string, settings: AccountSettings, credentials: Map<string, MockAccount>) {
    super();
    this.id = id;
    this.chatgptAccountId = `chatgpt-${id}`;
    this.settings = settings;
    this.apiKey = `sk-mock-${id}`;
    this.logins = new Logins(this.chatgptAccountId, (token) => credentials.set(token, this));
    this.#origin = origin;
    this.#credentials = credentials.set(this.apiKey, this);
  }

  /** Such as `http://127.0.0.1:4000/v1`. It follows the `flavor` and `route` settings. */
  get baseUrl(): string {
    const { route } = this.settings;
    return `${this.#origin}${route ? `/${route}` : ""}${this.flavor.basePath}`;
  }

  /** A value for `encrypted_content` that only this account can read. */
  get encryptedContent(): string {
    return encryptedContent(this.id);
  }

  /** @internal */
  get flavor(): Flavor {
    return FLAVORS[this.settings.flavor];
  }

  set(settings: Partial<AccountSettings>): this {
    Object.assign(this.settings, settings);
    return this;
  }

  /**
   * Scripts the next request, or for a handshake fault the next handshake. Repeated calls queue up, one request each.
   * A prewarm counts as a request; one that the mock's own checks refuse does not. Returns a function that undoes it.
   */
  once<Plan extends FaultPlan>(plan: Plan, when?: When<Plan>): () => void {
    return this.times(1, plan, when);
  }

  /** Like `once`, for the next `count`. */
  times<Plan extends FaultPlan>(count: number, plan: Plan, when?: When<Plan>): () => void {
    return this.script.add({ plan, timesLeft: count, when });
  }

  /** Like `once`, until undone, and on top of whatever else is scripted. */
  always<Plan extends FaultPlan>(plan: Plan, when?: When<Plan>): () => void {
    return this.times(Infinity, plan, when);
  }

  clearFaults(): void {
    this.script.clear();
  }

  /** Logs in, and returns what Codex would write to `auth.json`. A negative lifetime gives an expired access token. */
  authFile({ expiresInSeconds }: { expiresInSeconds?: number } = {}): AuthFile {
    const tokens = this.logins.issue(expiresInSeconds);
    return { auth_mode: "chatgpt", OPENAI_API_KEY: null, tokens, last_refresh: new Date().toISOString() };
  }

  /** Every access token issued so far gets 401 from now on, whatever its `exp`. Open sockets carry on. */
  expireAccessTokens(): void {
    this.logins.expireAccessTokens();
  }

  /** Replaces `apiKey` and returns the new one. The old key gets 401; open sockets carry on. */
  rotateKey(): string {
    this.apiKey = `sk-mock-${this.id}-${randomUUID()}`;
    this.#credentials.set(this.apiKey, this);
    return this.apiKey;
  }
}
