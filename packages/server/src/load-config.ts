import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import type { Config, ConfigInput } from "@turnpike/config";
import {
  ConfigError,
  checkTransports,
  defaultStateDir,
  type Env,
  expandVariables,
  type Problem,
  parseConfig,
  parseYaml,
  throwIfAny,
} from "@turnpike/config";
import { createLogger } from "@turnpike/ops";
import type { CheckedOptions, Extensions, GatewayOptions } from "./gateway-options.js";
import { loadPlugins } from "./plugins/load-plugins.js";
import type { PluginContext } from "./plugins/plugin.js";

/** A config that has been checked. */
export interface LoadedConfig {
  readonly config: Config & { readonly stateDir: string };
  /** Loads the plug-ins, and gives all that `createGateway` or `reload` needs. */
  options(context?: PluginContext): Promise<GatewayOptions>;
  /** The same for `assembleGateway`, which does not check the config again. */
  checked(context?: PluginContext): Promise<CheckedOptions>;
  /** Gives a `ConfigError` about this config its file and lines. Any other error is returned as it is. */
  locate(error: unknown): unknown;
}

export interface LoadOptions {
  /** Default: the process's. */
  readonly env?: Env;
  /** Leaves a key as `${VAR}` when its variable is not set, for a command that has no use for keys. */
  readonly withoutSecrets?: boolean;
}

const UNREADABLE: Readonly<Record<string, string>> = {
  ENOENT: 'file does not exist. Check the path, or run "turnpike init" to write one.',
  EACCES: "file may not be read by this user. Check its owner and mode.",
  EISDIR: "path is a folder. Name the file itself.",
};

/**
 * Reads a YAML or JSON config file. Relative paths in it start at its folder.
 *
 * @throws ConfigError with the file, line, path and fix of each problem.
 * @example const gateway = createGateway(await (await loadConfig("turnpike.yaml")).options());
 */
export async function loadConfig(
  file: string,
  { env = process.env, withoutSecrets }: LoadOptions = {},
): Promise<LoadedConfig> {
  const bytes = await readFile(file).catch(({ code }) => {
    throw new ConfigError([{ path: [], message: UNREADABLE[code] ?? `file cannot be read (${code}).` }], file);
  });
  const { data, lineOf } = parseYaml(new TextDecoder().decode(bytes), file);
  const read = (): unknown => expandVariables(data, env, withoutSecrets);
  return checkConfig(read, dirname(resolve(file)), env, (problems) => {
    const located = problems.map((problem) => ({ ...problem, line: lineOf(problem.path) }));
    return new ConfigError(
      located.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)),
      file,
    );
  });
}

/** Checks a config from any source. `place` says where in that source the problems are. */
export function checkConfig(
  read: () => unknown,
  baseDir: string,
  env: Env,
  place: (problems: readonly Problem[]) => ConfigError,
): LoadedConfig {
  const locate = (error: unknown): unknown => (error instanceof ConfigError ? place(error.problems) : error);
  try {
    const input = read() as ConfigInput;
    const parsed = parseConfig(input, baseDir);
    const config = { ...parsed, stateDir: parsed.stateDir ?? defaultStateDir(env) };
    const checked = (context = { logger: createLogger(config.log) }): Promise<CheckedOptions> =>
      withPlugins(config, baseDir, context).then(
        (extensions) => ({ config, host: { ...extensions, baseDir, env } }),
        (error) => Promise.reject(locate(error)),
      );
    const { plugins: _loadedHere, ...rest } = input;
    const options = async (context?: PluginContext): Promise<GatewayOptions> => ({
      ...rest,
      stateDir: config.stateDir,
      ...(await checked(context)).host,
    });
    return { config, locate, checked, options };
  } catch (error) {
    throw locate(error);
  }
}

/** Only once the plug-ins are loaded is it known which transports an account may name. */
async function withPlugins(config: Config, baseDir: string, context: PluginContext): Promise<Extensions> {
  const extensions = await loadPlugins(config.plugins ?? [], baseDir, context);
  const problems = [...checkTransports(config, Object.keys(extensions.transports ?? {}))];
  if (problems.length > 0) await extensions.close?.();
  throwIfAny(problems);
  return extensions;
}
