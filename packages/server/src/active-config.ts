import type { Network } from "@turnpike/accounts";
import { limitsOf, timeoutsOf } from "@turnpike/config";
import {
  type ClientUsage,
  type Handler,
  type ListedKey,
  type Logger,
  type Policy,
  priceBasis,
  type Stores,
  type Turn,
  type TurnObserver,
} from "@turnpike/core";
import type { EndpointSettings } from "@turnpike/endpoints";
import { clientUsage, namedPolicy } from "@turnpike/policies";
import type { SocketCache } from "@turnpike/transport-ws";
import { createAccounts } from "./accounts.js";
import type { CheckedOptions, NamedPolicy } from "./gateway-options.js";
import { Access } from "./keys/access.js";
import { KeyManager } from "./keys/key-manager.js";
import { keyProblems } from "./keys/key-problems.js";
import type { Keyring } from "./keys/keyring.js";
import { buildPipeline } from "./own-chain.js";
import { budgetOptions, type PipelineParts } from "./pipeline-parts.js";
import type { RunningTurns } from "./running-turns.js";
import { sseTransport, webSocketTransport } from "./transports.js";

/** What outlives a reload. */
export interface Services extends Pick<PipelineParts, "state" | "currentClient"> {
  readonly logger: Logger;
  readonly stores: Stores;
  readonly keyring: Keyring;
  readonly network: Network;
  readonly sockets: SocketCache;
  readonly observers: readonly TurnObserver[];
}

/** All that a reload replaces, so that it can do so in one step. */
export interface ActiveConfig {
  readonly access: Access;
  readonly keys: KeyManager;
  readonly priceLabel: string;
  readonly settings: EndpointSettings;
  readonly handler: Handler;
  readonly usageOf: (key: ListedKey) => ClientUsage;
}

/** Builds all that can fail first, so that live state changes only for a config that will be used. */
export function createActiveConfig(options: CheckedOptions, services: Services, turns: RunningTurns): ActiveConfig {
  const { config, host } = options;
  const { state, currentClient, logger, stores, network, sockets } = services;
  const timeouts = timeoutsOf(config);
  const limits = limitsOf(config);
  // A host's pipeline may give `defaultPipeline` other accounts or limits than the config's.
  let partsInUse: PipelineParts | undefined;
  const configure = (chosen: PipelineParts): void => {
    partsInUse = chosen;
  };
  const parts: PipelineParts = {
    state: { ...state, configure },
    accounts: createAccounts(config, { network, locks: stores.locks, logger, env: host.env ?? process.env }),
    transports: {
      websocket: webSocketTransport({ network, sockets, timeouts, limits }),
      sse: sseTransport({ network, limits }),
      ...host.transports,
    },
    timeouts,
    limits,
    observers: [...services.observers, ...turns.countSummaries(host.observers ?? [])],
    currentClient,
    teams: config.teams,
    prices: config.prices,
    listPrices: config.listPrices,
    models: config.models,
    policies: isolate("policies", host.policies),
    accountPolicies: isolate("accountPolicies", host.accountPolicies),
    strategy: host.strategy,
    restAtPercent: config.pool?.restAtPercent,
    sseLatchMs: config.pool?.sseLatch,
  };
  const handler = turns.countSubscriptions(buildPipeline(parts, host.pipeline));
  state.configure(partsInUse ?? parts);
  for (const { client } of services.keyring.list()) {
    for (const { message } of keyProblems(client, config)) logger.warn({ client: client.id }, message);
  }
  const { origins = [], shedOverload, batchEvents } = config;
  const settings = { timeouts, limits, origins, shedOverload, batchEvents, observers: parts.observers };
  return {
    access: new Access(options, services.keyring),
    keys: new KeyManager(services.keyring, config),
    priceLabel: priceBasis(config).label,
    settings,
    handler,
    usageOf: ({ expiresAt, ...client }) =>
      clientUsage(
        { ...client, expiresAt: expiresAt === undefined ? undefined : Date.parse(expiresAt) },
        budgetOptions(parts),
      ),
  };
}

function isolate<T extends Turn>(list: string, policies: readonly (Policy<T> | NamedPolicy<T>)[] = []): Policy<T>[] {
  return policies.map((entry, index) =>
    namedPolicy(entry.name || `${list}[${index}]`, typeof entry === "function" ? entry : entry.policy),
  );
}
