import { existsSync } from "node:fs";
import { ConfigError } from "@turnpike/config";
import { checkConfig, type LoadedConfig, loadConfig } from "@turnpike/server";

export const DEFAULT_CONFIG_FILE = "turnpike.yaml";

const VARIABLES = { apiKey: "OPENAI_API_KEY", baseUrl: "OPENAI_BASE_URL", transport: "TURNPIKE_TRANSPORT" };

export interface ConfigOption {
  readonly config?: string;
}

/** The file that was named, else the one in this folder, if there is one. */
export function findConfigFile({ config }: ConfigOption): string | undefined {
  return config || [DEFAULT_CONFIG_FILE, "turnpike.yml", "turnpike.json"].find((name) => existsSync(name));
}

/** The config in this file, or without one, that of the environment's key. */
export async function readConfig(file: string | undefined): Promise<LoadedConfig> {
  if (file !== undefined) return loadConfig(file);
  if (process.env.OPENAI_API_KEY) return fromEnvironment(process.env);
  throw new Error(
    `There is no ${DEFAULT_CONFIG_FILE} here, and OPENAI_API_KEY is not set. Set it, name a file with --config, or run "turnpike init".`,
  );
}

/** For a command that works on the state, and should not need the upstream keys in the operator's shell. */
export async function readConfigWithoutSecrets(options: ConfigOption): Promise<LoadedConfig["config"]> {
  const file = findConfigFile(options);
  if (file !== undefined) return (await loadConfig(file, { withoutSecrets: true })).config;
  const { config } = fromEnvironment({ ...process.env, OPENAI_API_KEY: "unused" });
  console.error(`There is no ${DEFAULT_CONFIG_FILE} here, so this uses the state in ${config.stateDir}.`);
  return config;
}

function fromEnvironment(env: NodeJS.ProcessEnv): LoadedConfig {
  const settings = Object.entries(VARIABLES).map(([key, name]) => [key, env[name] || undefined]);
  const account = { id: "openai", kind: "openai", ...Object.fromEntries(settings) };
  return checkConfig(
    () => ({ accounts: [account] }),
    process.cwd(),
    env,
    (problems) =>
      new ConfigError(
        problems.map(({ path, message }) => {
          const name = VARIABLES[path.at(-1) as keyof typeof VARIABLES];
          return { path: name ? [name] : path, message };
        }),
      ),
  );
}
