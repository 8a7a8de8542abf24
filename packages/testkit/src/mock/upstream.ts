import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { Socket } from "node:net";
import { type Listening, listenOnLoopback } from "../loopback-server.js";
import { waitFor } from "../wait-for.js";
import { MockAccount } from "./account.js";
import { TEST_CERTIFICATE, TEST_KEY } from "./certificate.js";
import { Directory } from "./directory.js";
import { handleUpgrade } from "./handshake.js";
import { handleHttp } from "./http-endpoints.js";
import { Records, type RequestRecord } from "./records.js";
import { type AccountSettings, DEFAULT_SETTINGS } from "./settings.js";

/** Any account setting given here is the default for every account. */
export interface MockUpstreamOptions extends Partial<AccountSettings> {
  /** Default: a free port. */
  port?: number;
  /** Serves HTTPS and WSS with a certificate signed by `TEST_CA`. */
  tls?: boolean;
  /** False keeps no records, so that memory stays bounded under load. Default: true. */
  record?: boolean;
}

/** A running mock. Its records cover all accounts. */
export class MockUpstream extends Records {
  /** Such as `http://127.0.0.1:4000`. Requests go to an account's `baseUrl`. */
  origin = "";
  readonly #accounts = new Map<string, MockAccount>();
  readonly #defaults: AccountSettings;
  readonly #directory: Directory;
  #listening?: Listening;

  constructor(record: boolean, defaults: Partial<AccountSettings>) {
    super();
    this.#defaults = { ...DEFAULT_SETTINGS, ...(record ? {} : { maxStoredResponses: 256 }), ...defaults };
    this.#directory = new Directory(this, record);
  }

  get port(): number {
    return Number(new URL(this.origin).port);
  }

  /** The OAuth endpoint that refreshes the tokens of `account.authFile()`. */
  get tokenUrl(): string {
    return `${this.origin}/oauth/token`;
  }

  /** The account `id`, made on first use, with `settings` applied. Until then its key gets 401. */
  account(id: string, settings: Partial<AccountSettings> = {}): MockAccount {
    const account =
      this.#accounts.get(id) ?? new MockAccount(id, this.origin, { ...this.#defaults }, this.#directory.credentials);
    this.#accounts.set(id, account);
    return account.set(settings);
  }

  /** Resolves with the request at this index of `requests`, or the first that matches, once there is one. */
  waitForRequest(which: number | ((request: RequestRecord) => boolean) = 0): Promise<RequestRecord> {
    return waitFor(() => (typeof which === "number" ? this.requests[which] : this.requests.find(which)));
  }

  /** Stops listening and drops every connection. */
  async close(): Promise<void> {
    for (const account of this.#accounts.values()) {
      for (const response of account.stored.values()) response.background?.cancel();
    }
    await this.#listening?.close();
  }

  /** @internal */
  async listen(port: number | undefined, tls: boolean): Promise<void> {
    const server = tls ? createTlsServer({ cert: TEST_CERTIFICATE, key: TEST_KEY, noDelay: true }) : createServer();
    // Node's own timeouts would be faults that no test scripted.
    server.keepAliveTimeout = 0;
    server.requestTimeout = 0;
    server.on("request", (request, response) => handleHttp(this.#directory, request, response));
    server.on("upgrade", (request, socket, head) => handleUpgrade(this.#directory, request, socket as Socket, head));
    this.#listening = await listenOnLoopback(server, port);
    this.origin = `${tls ? "https" : "http"}://127.0.0.1:${this.#listening.port}`;
  }
}

/**
 * Starts a stateful Responses upstream on 127.0.0.1, with WebSocket and HTTP on the same URL. It is strict: an unstored
 * id lives only on the socket that made it, until the next response or error there; stored ids, files and encrypted
 * content belong to one account; unknown parameters and a tool result without its call are refused.
 *
 * @example
 * const mock = await startMockUpstream({ respond: ({ context }) => `I see ${context.length} items.` });
 * const a = mock.account("a"); // a.baseUrl, a.apiKey
 * a.once(faults.reset("preamble"));
 * // ...send a turn, then assert on mock.requests and mock.handshakes...
 * await mock.close();
 */
export async function startMockUpstream(options: MockUpstreamOptions = {}): Promise<MockUpstream> {
  const { port, tls = false, record = true, ...defaults } = options;
  const mock = new MockUpstream(record, defaults);
  await mock.listen(port, tls);
  return mock;
}
