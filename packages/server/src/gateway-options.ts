import type { Config, ConfigInput, Env } from "@turnpike/config";
import { ConfigError, checkTransports, parseConfig, throwIfAny } from "@turnpike/config";
import type { Dialect, Handler, Logger, Policy, RoutedTurn, Stores, Turn, TurnObserver } from "@turnpike/core";
import type { Authenticate } from "@turnpike/endpoints";
import type { SelectionStrategy } from "@turnpike/policies";
import type { PipelineParts } from "./pipeline-parts.js";

/** A policy with the name that its errors are to carry. */
export interface NamedPolicy<T = Turn> {
  readonly name: string;
  readonly policy: Policy<T>;
}

/** What a host or a plug-in adds to the default pipeline. A policy that throws fails its own turn only. */
export interface Extensions {
  /** Run once a turn, outermost first, before an account is chosen. */
  readonly policies?: readonly (Policy | NamedPolicy)[];
  /** Run each time an account has been chosen. */
  readonly accountPolicies?: readonly (Policy<RoutedTurn> | NamedPolicy<RoutedTurn>)[];
  readonly strategy?: SelectionStrategy;
  /** By the name that an account gives as its `transport`. `websocket` and `sse` replace the built-in ones. */
  readonly transports?: Readonly<Record<string, Handler<RoutedTurn>>>;
  readonly observers?: readonly TurnObserver[];
  /**
   * Is awaited once these options have been replaced, or the gateway closes, and their last turn has ended. It is not
   * called for options that were refused with a throw.
   */
  readonly close?: () => void | Promise<void>;
}

export interface HostOptions extends Extensions {
  /** Builds the whole chain, at the start and on each reload. Default: `defaultPipeline`. */
  readonly pipeline?: (parts: PipelineParts) => Handler;
  /** Is asked about a caller whose key is none of the gateway's own. */
  readonly authenticate?: Authenticate;
  /** More APIs to serve over HTTP. They are asked before the built-in ones, and a reload does not change them. */
  readonly dialects?: readonly Dialect[];
  /** Default: JSON lines on stdout. */
  readonly logger?: Logger;
  /** The host closes the stores that it gives. Default: SQLite under `stateDir` if that is given, else memory. */
  readonly stores?: Stores;
  /** Where relative paths start. Default: the working folder. */
  readonly baseDir?: string;
  /** Where the proxy variables are read. Default: the process's. */
  readonly env?: Env;
}

/** The keys of the config file, with `${VAR}` left as it is, and what only code can give. */
export interface GatewayOptions extends Omit<ConfigInput, "plugins">, HostOptions {}

export interface CheckedOptions {
  readonly config: Config;
  readonly host: HostOptions;
}

/** @throws ConfigError */
export function checkOptions(options: GatewayOptions): CheckedOptions {
  const {
    policies,
    accountPolicies,
    strategy,
    transports,
    observers,
    close,
    pipeline,
    authenticate,
    dialects,
    logger,
    stores,
    baseDir,
    env,
    ...input
  } = options;
  const config = parseConfig(input, baseDir ?? process.cwd());
  if (config.plugins) {
    const message = "cannot be loaded by createGateway, which does not wait. Pass ...(await loadPlugins(plugins)).";
    throw new ConfigError([{ path: ["plugins"], message }]);
  }
  if (config.redis && !config.stateDir && !stores) {
    throw new ConfigError([{ path: ["redis"], message: "needs stateDir, where state waits while Redis is down." }]);
  }
  if (config.history?.persist && (stores ? !stores.history : !config.stateDir)) {
    const message = stores
      ? "needs stores with a history store: give openStores the history option."
      : "needs stateDir.";
    throw new ConfigError([{ path: ["history", "persist"], message }]);
  }
  throwIfAny([...checkTransports(config, Object.keys(transports ?? {}))]);
  return { config, host: options };
}
