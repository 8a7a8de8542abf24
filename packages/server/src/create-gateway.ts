import type { IncomingMessage, ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import { isDeepStrictEqual } from "node:util";
import type { Config } from "@turnpike/config";
import type { Client, Handler, Logger, PoolControl, Stores } from "@turnpike/core";
import { createLogger } from "@turnpike/ops";
import { memoryStores } from "@turnpike/stores";
import { defer, mergeMap } from "rxjs";
import { checkOptions, type GatewayOptions } from "./gateway-options.js";
import { answerOperations, answerProbes, answerText } from "./operations-routes.js";
import { RunningGateway } from "./running-gateway.js";
import { openState } from "./state.js";

export interface Gateway {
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
  reload(options: GatewayOptions): { readonly needsRestart: readonly string[] };
  /** Takes no more turns, gives running ones `drainMs` (default: `timeouts.drain`), and frees all that it opened. */
  close(options?: { readonly drainMs?: number }): Promise<void>;
}

const FIXED_AT_START: Readonly<Record<string, (config: Config) => unknown>> = {
  listen: (config) => config.listen,
  "admin.listen": (config) => config.admin?.listen,
  stateDir: (config) => config.stateDir,
  redis: (config) => config.redis,
  "usage.retention": (config) => config.usage?.retention,
  "log.level": (config) => config.log?.level,
  tracing: (config) => config.tracing,
  "pool.pollEvery": (config) => config.pool?.pollEvery,
  "timeouts.connect": (config) => config.timeouts?.connect,
  "limits.maxSockets": (config) => config.limits?.maxSockets,
};

/**
 * A gateway for any `node:http` server. It listens on nothing and installs no signal handler.
 *
 * @throws ConfigError with the path and the fix of each problem.
 * @example
 * const gateway = createGateway({ accounts: [{ id: "main", kind: "openai", apiKey }], clients: [{ id: "app", key }] });
 * createServer(gateway.handleRequest).on("upgrade", gateway.handleUpgrade).listen(8080, "127.0.0.1");
 */
export function createGateway(options: GatewayOptions): Gateway {
  let latest = checkOptions(options);
  const { config, host } = latest;
  const { stateDir } = config;
  const logger: Logger = host.logger ?? createLogger(config.log);
  const opening = stateDir && !host.stores ? openState({ ...config, stateDir }, logger) : undefined;

  let runtime: RunningGateway | undefined;
  const start = (stores: Stores): RunningGateway => (runtime = new RunningGateway(latest, stores, logger));
  const started = opening ? opening.then(start) : Promise.resolve(start(host.stores ?? memoryStores()));
  const ready = started.then(() => {});
  // The host may not be waiting for it, and an unhandled rejection would end the host's process.
  ready.catch(({ message }) => logger.error({ cause: message }, "The gateway could not start, and answers 503."));
  const whenStarted = (serve: (runtime: RunningGateway) => void, refuse: () => void): void =>
    runtime ? serve(runtime) : void started.then(serve, refuse);
  const serving =
    (
      route: (runtime: RunningGateway, request: IncomingMessage, response: ServerResponse) => unknown,
    ): Gateway["handleRequest"] =>
    (request, response) =>
      whenStarted(
        (running) => answerProbes(running, request, response) || route(running, request, response),
        () => answerText(response, 503, "The gateway could not start."),
      );

  const close = async (drainMs: number | undefined): Promise<void> => {
    await (runtime ?? (await started.catch(() => undefined)))?.close(drainMs);
    await (await opening?.catch(() => undefined))?.close();
  };
  let closed: Promise<void> | undefined;
  return {
    handleRequest: serving(
      (running, request, response) =>
        (!config.admin?.listen && answerOperations(running, request, response)) ||
        running.endpoints.handleRequest(request, response),
    ),
    handleAdminRequest: serving(
      (running, request, response) =>
        answerOperations(running, request, response) || answerText(response, 404, "This port has /admin and /metrics."),
    ),
    handleUpgrade(request, socket, head) {
      // While it waits, no one else hears of a reset.
      if (!runtime) socket.on("error", () => socket.destroy());
      whenStarted(
        ({ endpoints }) => endpoints.handleUpgrade(request, socket, head),
        () => socket.destroy(),
      );
    },
    fetch: (client) => async (input, init) => (await started).endpoints.fetch(client)(input, init),
    handler: (turn) => runtime?.handler(turn) ?? defer(() => started).pipe(mergeMap(({ handler }) => handler(turn))),
    pool: {
      status: () => runtime?.pool.status() ?? [],
      setPaused: (id, paused) => runtime?.pool.setPaused(id, paused) ?? false,
      clearCooldown: (id) => runtime?.pool.clearCooldown(id) ?? false,
    },
    ready,
    reload(next) {
      const checked = checkOptions({ stores: host.stores, ...next });
      runtime?.reload(checked);
      latest = checked;
      const changed = Object.entries(FIXED_AT_START).filter(
        ([, read]) => !isDeepStrictEqual(read(config), read(checked.config)),
      );
      return { needsRestart: changed.map(([key]) => key) };
    },
    close: ({ drainMs } = {}) => (closed ??= close(drainMs)),
  };
}
