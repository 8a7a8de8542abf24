import type { IncomingMessage, ServerResponse } from "node:http";
import { timeoutsOf } from "@turnpike/config";
import type { Logger, Stores } from "@turnpike/core";
import { createLogger } from "@turnpike/ops";
import { memoryStores } from "@turnpike/stores";
import * as Scope from "effect/Scope";
import { defer, mergeMap } from "rxjs";
import { ConfigScopes } from "./config-scopes.js";
import type { Gateway } from "./gateway.js";
import { type CheckedOptions, checkOptions, type GatewayOptions } from "./gateway-options.js";
import { needsRestart } from "./needs-restart.js";
import { answerOperations, answerProbes, answerText } from "./operations-routes.js";
import { RunningGateway } from "./running-gateway.js";
import { closeScope, onClose } from "./scope.js";
import { openState } from "./state.js";

/**
 * A gateway for any `node:http` server. It listens on nothing and installs no signal handler.
 *
 * @throws ConfigError with the path and the fix of each problem.
 * @example
 * const gateway = createGateway({ accounts: [{ id: "main", kind: "openai", apiKey }], clients: [{ id: "app", key }] });
 * createServer(gateway.handleRequest).on("upgrade", gateway.handleUpgrade).listen(8080, "127.0.0.1");
 */
export function createGateway(options: GatewayOptions): Gateway {
  const gateway = assembleGateway(checkOptions(options));
  return { ...gateway, reload: (next) => gateway.reload(checkOptions({ stores: options.stores, ...next })) };
}

/** `createGateway` for a config that has been checked already. */
export function assembleGateway(first: CheckedOptions): Gateway<CheckedOptions> {
  const { config, host } = first;
  const { stateDir } = config;
  const logger: Logger = host.logger ?? createLogger(config.log);
  // They close in reverse: first the configs with their plug-ins, then the connections and stores that those used.
  const gatewayScope = Scope.makeUnsafe();
  const scope = Scope.forkUnsafe(gatewayScope);
  const configs = new ConfigScopes(Scope.forkUnsafe(gatewayScope), host, logger);

  let latest = first;
  let runtime: RunningGateway | undefined;
  const start = (stores: Stores): RunningGateway => {
    try {
      runtime = new RunningGateway(latest, configs.turns, { stores, logger, scope });
      return runtime;
    } catch (error) {
      // After a throw the host has no gateway to close, so what was opened is released now.
      const released = closeScope(scope).catch(() => {});
      onClose(gatewayScope, () => released);
      throw error;
    }
  };
  const started =
    stateDir && !host.stores
      ? openState({ ...config, stateDir }, logger).then((stores) => {
          onClose(scope, () => stores.close());
          return start(stores);
        })
      : Promise.resolve(start(host.stores ?? memoryStores()));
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

  const close = async (drainMs = timeoutsOf(latest.config).drainMs): Promise<void> => {
    const running = runtime ?? (await started.catch(() => undefined));
    const endsAt = performance.now() + drainMs;
    await running?.drain(drainMs);
    await configs.drain(Math.max(endsAt - performance.now(), 0));
    await closeScope(gatewayScope);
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
      configs.replace(next.host, (turns) => runtime?.reload(next, turns));
      latest = next;
      return { needsRestart: needsRestart(config, next.config) };
    },
    close: ({ drainMs } = {}) => (closed ??= close(drainMs)),
  };
}
