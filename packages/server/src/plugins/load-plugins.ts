import { ConfigError } from "@turnpike/config";
import type { Handler, RoutedTurn, TurnObserver } from "@turnpike/core";
import { createLogger } from "@turnpike/ops";
import type { SelectionStrategy } from "@turnpike/policies";
import * as Scope from "effect/Scope";
import type { Extensions, NamedPolicy } from "../gateway-options.js";
import { closeScope } from "../scope.js";
import type { PluginContext } from "./plugin.js";
import { type PluginEntry, setUpPlugin } from "./set-up-plugin.js";

/**
 * Loads plug-ins, in order, as options for `createGateway`. Paths and packages are looked for from `baseDir`.
 * Node keeps a module once it is loaded, so changed code needs a restart, where changed options need only a reload.
 *
 * @example createGateway({ accounts, clients, ...(await loadPlugins([{ module: "./redact.js" }])) });
 */
export async function loadPlugins(
  entries: readonly PluginEntry[],
  baseDir = process.cwd(),
  { logger }: PluginContext = { logger: createLogger() },
): Promise<Extensions> {
  const scope = Scope.makeUnsafe("parallel");
  let closed: Promise<void> | undefined;
  const close = (): Promise<void> => (closed ??= closeScope(scope));
  try {
    return { ...(await setUpAll(entries, baseDir, { scope, logger })), close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function setUpAll(
  entries: readonly PluginEntry[],
  baseDir: string,
  context: PluginContext & { readonly scope: Scope.Scope },
): Promise<Extensions> {
  const policies: NamedPolicy[] = [];
  const accountPolicies: NamedPolicy<RoutedTurn>[] = [];
  const observers: TurnObserver[] = [];
  const transports: Record<string, Handler<RoutedTurn>> = {};
  let strategy: SelectionStrategy | undefined;
  for (const [index, entry] of entries.entries()) {
    const path = ["plugins", index];
    const { name, ...parts } = await setUpPlugin(entry, baseDir, path, context);
    const taken = Object.keys(parts.transports ?? {}).find((transport) => Object.hasOwn(transports, transport));
    if (taken !== undefined || (strategy && parts.strategy)) {
      const what = taken === undefined ? "a strategy" : `the transport "${taken}"`;
      throw new ConfigError([{ path, message: `gives ${what}, as an earlier plug-in does. Remove one of them.` }]);
    }
    if (parts.policy) policies.push({ name, policy: parts.policy });
    if (parts.accountPolicy) accountPolicies.push({ name, policy: parts.accountPolicy });
    if (parts.observer) observers.push(parts.observer);
    strategy ??= parts.strategy;
    Object.assign(transports, parts.transports);
  }
  return { policies, accountPolicies, observers, transports, strategy };
}
