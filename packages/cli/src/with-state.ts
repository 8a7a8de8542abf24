import type { Logger, Stores } from "@turnpike/core";
import { type LoadedConfig, openState } from "@turnpike/server";

/** For a command: stdout is its result, so what goes wrong on the side is said on stderr. */
export const stderrLogger: Logger = { info: () => {}, warn: report, error: report };

function report(fields: object, message: string): void {
  console.error(`${message} ${JSON.stringify(fields)}`);
}

const failingLogger: Logger = {
  ...stderrLogger,
  error: (fields, message) => {
    report(fields, message);
    process.exitCode = 1;
  },
};

/** Resolves once what `work` changed is saved. By default, a store that failed meanwhile makes the exit code 1. */
export async function withState<Result>(
  config: LoadedConfig["config"],
  work: (stores: Stores) => Result | Promise<Result>,
  logger = failingLogger,
): Promise<Result> {
  const stores = await openState(config, logger);
  try {
    // A command that ended sooner than a silent Redis times out would pass off local state as the whole.
    await stores.loaded;
    return await work(stores);
  } finally {
    await stores.close();
  }
}
