import { isDeepStrictEqual } from "node:util";
import type { Config } from "@turnpike/config";

const FIXED_AT_START: Readonly<Record<string, (config: Config) => unknown>> = {
  listen: (config) => config.listen,
  "admin.listen": (config) => config.admin?.listen,
  stateDir: (config) => config.stateDir,
  redis: (config) => config.redis,
  history: (config) => config.history,
  "usage.retention": (config) => config.usage?.retention,
  "log.level": (config) => config.log?.level,
  tracing: (config) => config.tracing,
  "pool.pollEvery": (config) => config.pool?.pollEvery,
  "timeouts.connect": (config) => config.timeouts?.connect,
  "limits.maxSockets": (config) => config.limits?.maxSockets,
};

/** The keys that differ from the config of the start, and that a reload cannot apply. */
export function needsRestart(atStart: Config, next: Config): string[] {
  return Object.entries(FIXED_AT_START)
    .filter(([, read]) => !isDeepStrictEqual(read(atStart), read(next)))
    .map(([key]) => key);
}
