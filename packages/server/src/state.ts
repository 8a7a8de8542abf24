import type { Config } from "@turnpike/config";
import type { Logger } from "@turnpike/core";
import { type OpenedStores, openStores } from "@turnpike/stores";

const DAY_MS = 86_400_000;

/** Opens the stores that a config names. */
export function openState(
  { stateDir, redis, usage, history }: Config & { stateDir: string },
  logger: Logger,
): Promise<OpenedStores> {
  return openStores({
    stateDir,
    redisUrl: redis,
    retentionDays: usage?.retention && usage.retention / DAY_MS,
    history: history?.persist
      ? { keys: [history.key ?? []].flat(), retentionMs: history.retention, maxBytes: history.maxSize }
      : undefined,
    logger,
  });
}
