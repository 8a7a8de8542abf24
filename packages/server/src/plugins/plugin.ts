import type { Handler, Logger, Policy, RoutedTurn, TurnObserver } from "@turnpike/core";
import type { SelectionStrategy } from "@turnpike/policies";
import type { StandardSchemaV1 } from "effect/StandardSchema";

/** What a plug-in adds to the default pipeline. Each part is optional. */
export interface PluginParts {
  /** Runs once a turn, before an account is chosen. */
  readonly policy?: Policy;
  /** Runs each time an account has been chosen, so again after a failover. */
  readonly accountPolicy?: Policy<RoutedTurn>;
  /** Chooses among the accounts that can take the turn. Only one plug-in may give it. */
  readonly strategy?: SelectionStrategy;
  /** By the name that an account gives as its `transport`. */
  readonly transports?: Readonly<Record<string, Handler<RoutedTurn>>>;
  readonly observer?: TurnObserver;
  /** Is awaited, for up to 10 s, once the last turn of this config has ended: after a reload, and at shutdown. */
  readonly close?: () => unknown;
}

export interface PluginContext {
  /** The gateway's own log. */
  readonly logger: Logger;
}

/** The default export of a module that the config names under `plugins`. */
export interface Plugin<Options = undefined> {
  /** Names it in errors. Default: the module as the config gives it. */
  readonly name?: string;
  /** Any Standard Schema: zod, valibot, or Effect's `Schema.toStandardSchemaV1`. Without one, it takes no options. */
  readonly options?: StandardSchemaV1<unknown, Options>;
  /** Runs at the start and again on every reload, so state that must outlive a reload belongs in the module. */
  setup(options: Options, context: PluginContext): PluginParts | Promise<PluginParts>;
}

/**
 * Gives `setup` the type of the options' schema.
 *
 * @example
 * export default definePlugin({
 *   options: z.object({ model: z.string() }),
 *   setup: ({ model }) => ({ policy: (next) => (turn) => next({ ...turn, request: turn.request.with({ model }) }) }),
 * });
 */
export function definePlugin<Options = undefined>(plugin: Plugin<Options>): Plugin<Options> {
  return plugin;
}
