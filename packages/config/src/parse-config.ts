import { totalmem } from "node:os";
import { type Client, DEFAULT_TIMEOUTS, type Limits, limitsWithin, type Timeouts } from "@turnpike/core";
import * as Schema from "effect/Schema";
import { KeySettingsSchema } from "./client-schema.js";
import { ConfigError, throwIfAny } from "./config-error.js";
import { type Config, ConfigSchema } from "./config-schema.js";
import { checkClient, crossCheck } from "./cross-check.js";
import { describeIssue } from "./describe-issue.js";
import { resolvePath } from "./paths.js";

/**
 * Checks a config and reads its values. Each account gets the top-level `proxy` and `caFile` unless it has its own.
 * @throws ConfigError
 */
export function parseConfig(input: unknown, baseDir: string): Config {
  const config = decode(ConfigSchema, input);
  throwIfAny([...crossCheck(config)]);
  const absolute = (path: string | undefined): string | undefined => path && resolvePath(baseDir, path);
  return {
    ...config,
    stateDir: absolute(config.stateDir),
    accounts: config.accounts.map((account) => ({
      ...account,
      apiKeyFile: absolute(account.apiKeyFile),
      authFile: absolute(account.authFile),
      caFile: absolute(account.caFile ?? config.caFile),
      proxy: account.proxy ?? config.proxy,
    })),
  };
}

/** Checks a generated key's settings as if its client were in the config. @throws ConfigError */
export function parseClient(input: object, config: Config): Client {
  const client = decode(KeySettingsSchema, input);
  throwIfAny([...checkClient(client, config, [])]);
  return client;
}

export function timeoutsOf(config: Config): Timeouts {
  return withDefaults(DEFAULT_TIMEOUTS, config.timeouts);
}

/** The memory that the process may use: `limits.memory`, or else the limit of its container or machine. */
export function memoryOf(config: Config): number {
  return config.limits?.memory ?? Math.min(process.constrainedMemory() || Infinity, totalmem());
}

export function limitsOf(config: Config): Limits {
  return withDefaults(limitsWithin(memoryOf(config)), config.limits);
}

function decode<Type>(schema: Schema.Codec<Type, unknown>, input: unknown): Type {
  const result = Schema.decodeUnknownResult(schema, { errors: "all", onExcessProperty: "error" })(withoutBlanks(input));
  if (result._tag === "Failure") throw new ConfigError(describeIssue(result.failure.issue));
  return result.success;
}

/** In the config a value carries its unit, so its key does not. */
function withDefaults<Settings extends object>(defaults: Settings, given: Record<string, number> = {}): Settings {
  const entries = Object.entries(defaults).map(([key, value]) => [key, given[key.replace(/(Ms|Bytes)$/, "")] ?? value]);
  return Object.fromEntries(entries);
}

/** A key without a value, such as a section whose lines are all commented out, is a key that is not given. */
function withoutBlanks(node: unknown): unknown {
  if (Array.isArray(node)) return node.map(withoutBlanks);
  if (typeof node !== "object" || node === null) return node;
  const given = Object.entries(node).filter(([, value]) => value !== undefined && value !== null);
  return Object.fromEntries(given.map(([key, value]) => [key, key === "options" ? value : withoutBlanks(value)]));
}
