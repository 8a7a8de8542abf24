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
import { createGeneration, type Generation, type LastingParts } from "./active-config.js";
import type { CheckedOptions } from "./gateway-options.js";
import { Keyring } from "./keys/keyring.js";
import { createPipelineState } from "./pipeline-state.js";

/** A gateway whose stores are open: the parts that last, wired to the generation that is current. */
export class Runtime {
  readonly endpoints: Endpoints;
  readonly metrics: Metrics;
  readonly admin: Admin;
  readonly pool: PoolControl;
  readonly #lasting: LastingParts;
  readonly #tracing: Tracing | undefined;
  #generation: Generation;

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
      isAdminKey: (key) => this.#generation.access.isAdminKey(key),
    });
    this.#lasting = {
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
      currentClient: (client): Client | undefined => this.#generation.access.current(client),
    };
    try {
      this.#generation = createGeneration(options, this.#lasting);
    } catch (error) {
      state.close();
      throw error;
    }
    this.endpoints = createEndpoints({
      handler: this.handler,
      authenticate: ({ headers }) => this.#generation.access.authenticate(headers),
      settings: (): EndpointSettings => this.#generation.settings,
      logger,
    });
    this.#tracing = typeof config.tracing === "object" ? startTracing(config.tracing) : undefined;
  }

  readonly handler: Generation["handler"] = (turn) => this.#generation.handler(turn);

  reload(options: CheckedOptions): void {
    this.#generation = createGeneration(options, this.#lasting);
  }

  async close(drainMs: number | undefined): Promise<void> {
    if (drainMs !== undefined) {
      const { settings } = this.#generation;
      this.#generation = {
        ...this.#generation,
        settings: { ...settings, timeouts: { ...settings.timeouts, drainMs } },
      };
    }
    await this.endpoints.close();
    const { state, sockets, network } = this.#lasting;
    state.close();
    sockets.close();
    await Promise.all([network.close(), this.#tracing?.shutdown()]);
  }
}
