import type { IncomingMessage, ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import type { Client, Handler, PoolControl } from "@turnpike/core";
import type { GatewayOptions } from "./gateway-options.js";

export interface Gateway<Options = GatewayOptions> {
  /** Serves the API, `/healthz` and `/readyz`, and unless `admin.listen` is set, `/metrics` and `/admin`. */
  handleRequest(request: IncomingMessage, response: ServerResponse): void;
  handleUpgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void;
  /** Serves `/metrics`, `/admin` and the two probes, for a second server. */
  handleAdminRequest(request: IncomingMessage, response: ServerResponse): void;
  /**
   * A `fetch` for the `openai` SDK whose turns are this client's. It opens no connection, ignores the URL's host and
   * needs no key. The gateway's limits, logs and drain apply as they do to a caller on the network.
   */
  fetch(client: Client): typeof fetch;
  /** The current pipeline, for turns that are made in this process. */
  readonly handler: Handler;
  /** It has no accounts until the gateway is ready. */
  readonly pool: PoolControl;
  /** Settles once `stateDir` is open; requests wait for that. It rejects if the state or an account cannot be used. */
  readonly ready: Promise<void>;
  /**
   * Replaces all options for the next turn, on open sockets too. `logger` and `stores` stay.
   * @returns The changed keys that only a restart applies.
   * @throws ConfigError, and then nothing has changed.
   */
  reload(options: Options): { readonly needsRestart: readonly string[] };
  /** Takes no more turns, gives running ones `drainMs` (default: `timeouts.drain`), closes plug-ins, and frees all that it opened. */
  close(options?: { readonly drainMs?: number }): Promise<void>;
}
