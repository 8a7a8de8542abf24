import type { Logger } from "@turnpike/core";
import type { CheckedOptions, LoadedConfig } from "@turnpike/server";

/** Loads a config's plug-ins for `apply`. If that throws, they are closed again, and the error gets its file and line. */
export async function applyConfig<Result>(
  loaded: LoadedConfig,
  logger: Logger,
  apply: (options: CheckedOptions) => Result,
): Promise<Result> {
  const options = await loaded.checked({ logger });
  try {
    // The command has the process to itself. A library's host has its own work on the event loop.
    return apply({ ...options, config: { shedOverload: true, batchEvents: true, ...options.config } });
  } catch (error) {
    await options.host.close?.();
    throw loaded.locate(error);
  }
}
