import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { promisify } from "node:util";
import type { Route } from "@turnpike/core";
import type { buildConnector } from "undici";
import { trusting } from "./private-ca.js";
import { SpareConnection } from "./spare-connection.js";
import { throughProxy } from "./tunnel.js";

/** Node gives up on one address of a host after 250 ms, which is less than the round trip to a far upstream. */
const ADDRESS_ATTEMPT_MS = 2000;

/** Makes the connections that go by one proxy and trust one CA: TCP, then any tunnel, then any TLS. */
export class Connector {
  readonly #dial: (target: buildConnector.Options) => Promise<Socket>;
  /** By origin. */
  readonly #spares = new Map<string, SpareConnection>();

  constructor({ proxy, ca }: Route, timeoutMs: number) {
    // The whole of undici is slow to load, and a gateway that only uses WebSockets needs just this file.
    const build: typeof buildConnector = createRequire(import.meta.url)("undici/lib/core/connect.js");
    const direct = build({
      // A short timeout must still leave time for the next address.
      autoSelectFamilyAttemptTimeout: Math.min(ADDRESS_ATTEMPT_MS, Math.ceil(timeoutMs / 3)),
      timeout: timeoutMs,
      secureContext: ca === undefined ? undefined : trusting(ca),
    });
    const connect = proxy === undefined ? direct : throughProxy(new URL(proxy), direct, timeoutMs);
    this.#dial = promisify(connect) as (target: buildConnector.Options) => Promise<Socket>;
  }

  /** Calls back with the origin's spare connection, or else a new one. */
  connect(url: URL, done: buildConnector.Callback): void {
    (this.#spares.get(url.origin)?.take() ?? this.#dial(targetOf(url))).then(
      (socket) => done(null, socket),
      (error) => done(error, null),
    );
  }

  /**
   * None for direct, plain HTTP, which means a server nearby. A dial costs little there, a simple server would wait on
   * the spare, and a model that is slow to load would look like a dead one.
   */
  spareFor({ baseUrl, proxy }: Route): SpareConnection | undefined {
    const url = new URL(baseUrl);
    if (proxy === undefined && url.protocol === "http:") return undefined;
    const spare = this.#spares.get(url.origin) ?? new SpareConnection(() => this.#dial(targetOf(url)));
    this.#spares.set(url.origin, spare);
    return spare;
  }

  closeSpares(): void {
    for (const spare of this.#spares.values()) spare.close();
  }
}

function targetOf({ protocol, host, hostname, port }: URL): buildConnector.Options {
  return { protocol, host, hostname: hostname.replace(/^\[|\]$/g, ""), port };
}
