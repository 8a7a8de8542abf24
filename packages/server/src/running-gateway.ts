import { createNetwork } from "@turnpike/accounts";
import { limitsOf, timeoutsOf } from "@turnpike/config";
import {
  type AccountStatus,
  type Client,
  type Logger,
  type PoolControl,
  type Readiness,
  refusal,
  type Stores,
} from "@turnpike/core";
import { anthropicMessages, chatCompletions } from "@turnpike/dialects";
import { type Caller, createEndpoints, type EndpointSettings, type Endpoints } from "@turnpike/endpoints";
import {
  type Admin,
  createAdmin,
  createMetrics,
  type Health,
  healthOf,
  logTurns,
  type Metrics,
  startTracing,
  traceTurns,
} from "@turnpike/ops";
import { SocketCache } from "@turnpike/transport-ws";
import type { Scope } from "effect/Scope";
import { type ActiveConfig, createActiveConfig, type Services } from "./active-config.js";
import type { CheckedOptions } from "./gateway-options.js";
import { Keyring } from "./keys/keyring.js";
import { logKeyChanges } from "./keys/log-key-changes.js";
import { createPipelineState } from "./pipeline-state.js";
import { KEYS_NOT_LOADED, readinessOf } from "./readiness.js";
import type { RunningTurns } from "./running-turns.js";
import { onClose } from "./scope.js";

export interface Surroundings {
  readonly stores: Stores;
  readonly logger: Logger;
  /** Releases what the gateway opens. */
  readonly scope: Scope;
}

/** A gateway whose stores are open: the parts that last, wired to the config that is in effect. */
export class RunningGateway {
  readonly endpoints: Endpoints;
  readonly metrics: Metrics;
  readonly admin: Admin;
  readonly pool: PoolControl;
  readonly #services: Services;
  #active: ActiveConfig;

  constructor(options: CheckedOptions, turns: RunningTurns, { stores, logger, scope }: Surroundings) {
    const { config } = options;
    const state = createPipelineState({ stores, logger, pollMs: config.pool?.pollEvery });
    onClose(scope, () => state.close());
    const network = createNetwork({ connectTimeoutMs: timeoutsOf(config).connectMs });
    onClose(scope, () => network.close());
    const sockets = new SocketCache({ maxSockets: limitsOf(config).maxSockets });
    onClose(scope, () => sockets.close());
    const { pool } = state;
    this.pool = pool;
    this.metrics = createMetrics({
      pool,
      gauges: () => ({
        ...this.endpoints.stats(),
        queuedTurns: this.endpoints.overload().queuedTurns,
        overloaded: Number(this.endpoints.overload().overloaded),
        canServe: Number(this.#health(pool.status()).canServe),
        cachedSockets: sockets.size,
        ...state.history.metrics(),
      }),
    });
    this.admin = createAdmin({
      pool,
      usage: stores.usage,
      isAdminKey: (key) => this.#active.access.isAdminKey(key),
      health: (accounts) => this.#health(accounts),
      fallenBackToSse: () =>
        pool.accounts.filter(({ route }) => state.routes.latchedToSse.get(route.key)).map(({ id }) => id),
      describePrices: () => this.#active.priceLabel,
      keys: { control: () => this.#active.keys, usageOf: (key) => this.#active.usageOf(key), stores },
    });
    const turnLogger = logTurns(logger);
    onClose(scope, () => turnLogger.flush());
    const keyring = new Keyring(stores);
    logKeyChanges(keyring, stores, logger);
    this.#services = {
      state,
      stores,
      logger,
      sockets,
      keyring,
      network,
      observers: [turnLogger, this.metrics.observer, this.admin.observer, ...(config.tracing ? [traceTurns()] : [])],
      currentClient: (client): Client | undefined => this.#active.access.current(client),
    };
    this.#active = createActiveConfig(options, this.#services, turns);
    this.endpoints = createEndpoints({
      handler: this.handler,
      authenticate: (caller) => this.#authenticate(caller),
      dialects: [...(options.host.dialects ?? []), chatCompletions, anthropicMessages],
      settings: (): EndpointSettings => this.#active.settings,
      logger,
    });
    if (typeof config.tracing === "object") {
      const tracing = startTracing(config.tracing);
      onClose(scope, () => tracing.shutdown());
    }
  }

  readonly handler: ActiveConfig["handler"] = (turn) => this.#active.handler(turn);

  readiness(): Readiness {
    return readinessOf(this.endpoints, this.#services.stores);
  }

  reload(options: CheckedOptions, turns: RunningTurns): void {
    this.#active = createActiveConfig(options, this.#services, turns);
  }

  /** Refuses new turns, and resolves when no connection is left. */
  drain(drainMs: number): Promise<void> {
    const { settings } = this.#active;
    this.#active = { ...this.#active, settings: { ...settings, timeouts: { ...settings.timeouts, drainMs } } };
    return this.endpoints.close();
  }

  #health(accounts: readonly AccountStatus[]): Health {
    return healthOf({ accounts, readiness: this.readiness(), overloaded: this.endpoints.overload().overloaded });
  }

  /** A 401 would tell a client to give up on a key that may be valid. */
  async #authenticate(caller: Caller): Promise<Client | undefined> {
    const client = await this.#active.access.authenticate(caller);
    if (client || !caller.key || this.#services.stores.hasLoaded?.() !== false) return client;
    throw refusal(503, "keys_not_loaded", KEYS_NOT_LOADED).with({ retryAfterMs: 1000 });
  }
}
