import { createNetwork } from "@turnpike/accounts";
import { limitsOf, timeoutsOf } from "@turnpike/config";
import type { Client, Logger, PoolControl, Stores } from "@turnpike/core";
import { createEndpoints, type EndpointSettings, type Endpoints } from "@turnpike/endpoints";
import {
  type Admin,
  createAdmin,
  createMetrics,
  logTurns,
  type Metrics,
  startTracing,
  type Tracing,
  traceTurns,
} from "@turnpike/ops";
import { SocketCache } from "@turnpike/transport-ws";
import { type ActiveConfig, createActiveConfig, type Services } from "./active-config.js";
import type { CheckedOptions } from "./gateway-options.js";
import { Keyring } from "./keys/keyring.js";
import { createPipelineState } from "./pipeline-state.js";

/** A gateway whose stores are open: the parts that last, wired to the config that is in effect. */
export class RunningGateway {
  readonly endpoints: Endpoints;
  readonly metrics: Metrics;
  readonly admin: Admin;
  readonly pool: PoolControl;
  readonly #services: Services;
  readonly #tracing: Tracing | undefined;
  #active: ActiveConfig;

  constructor(options: CheckedOptions, stores: Stores, logger: Logger) {
    const { config } = options;
    const state = createPipelineState({ stores, logger, pollMs: config.pool?.pollEvery });
    const sockets = new SocketCache({ maxSockets: limitsOf(config).maxSockets });
    const { pool } = state;
    this.pool = pool;
    this.metrics = createMetrics({
      pool,
      gauges: () => ({ ...this.endpoints.stats(), cachedSockets: sockets.size, historyBytes: state.history.bytes }),
    });
    this.admin = createAdmin({
      pool,
      usage: stores.usage,
      isAdminKey: (key) => this.#active.access.isAdminKey(key),
    });
    this.#services = {
      state,
      stores,
      logger,
      sockets,
      keyring: new Keyring(stores),
      network: createNetwork({ connectTimeoutMs: timeoutsOf(config).connectMs }),
      observers: [
        logTurns(logger),
        this.metrics.observer,
        this.admin.observer,
        ...(config.tracing ? [traceTurns()] : []),
      ],
      currentClient: (client): Client | undefined => this.#active.access.current(client),
    };
    try {
      this.#active = createActiveConfig(options, this.#services);
    } catch (error) {
      state.close();
      throw error;
    }
    this.endpoints = createEndpoints({
      handler: this.handler,
      authenticate: ({ headers }) => this.#active.access.authenticate(headers),
      settings: (): EndpointSettings => this.#active.settings,
      logger,
    });
    this.#tracing = typeof config.tracing === "object" ? startTracing(config.tracing) : undefined;
  }

  readonly handler: ActiveConfig["handler"] = (turn) => this.#active.handler(turn);

  reload(options: CheckedOptions): void {
    this.#active = createActiveConfig(options, this.#services);
  }

  async close(drainMs: number | undefined): Promise<void> {
    if (drainMs !== undefined) {
      const { settings } = this.#active;
      this.#active = {
        ...this.#active,
        settings: { ...settings, timeouts: { ...settings.timeouts, drainMs } },
      };
    }
    await this.endpoints.close();
    const { state, sockets, network } = this.#services;
    state.close();
    sockets.close();
    await Promise.all([network.close(), this.#tracing?.shutdown()]);
  }
}
