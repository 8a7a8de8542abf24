import { resolve } from "node:path";
import type { Logger, Stores } from "@turnpike/core";
import { FirstLoad } from "./first-load.js";
import { checkHistoryKeys, type HistoryStoreOptions, openHistory } from "./history/open-history.js";
import { queuedLocks } from "./locks.js";
import { cachedOwners } from "./owners.js";
import { addressOf } from "./redis/url.js";
import { Replica } from "./replication/replica.js";
import { dailyUsage } from "./usage/daily-usage.js";

export interface StoresOptions {
  /** Made, with mode 0700, if it is missing. Several processes may share it on one machine. */
  readonly stateDir: string;
  /** A `redis://` or `rediss://` URL, through which replicas share their state. */
  readonly redisUrl?: string | undefined;
  /** How long the row of a single turn is kept, or `Infinity`. Daily totals are kept for good. Default: 90 days. */
  readonly retentionDays?: number | undefined;
  /** Saves conversations, encrypted. Without it no content is kept. */
  readonly history?: HistoryStoreOptions | undefined;
  readonly logger: Logger;
}

export interface OpenedStores extends Stores {
  /**
   * Opening waits only a second for Redis. This waits for the outcome: true once the replicas' keys and counters are
   * here, or there is no Redis, and false if it proves to be down first.
   */
  readonly loaded: Promise<boolean>;
}

export const DEFAULT_RETENTION_DAYS = 90;

/**
 * Stores in SQLite under `stateDir`, shared through Redis if `redisUrl` is given. A failing disk or Redis is logged,
 * at the start too, and stops nothing. Opening rejects for a bad option and for a file that this version must not use.
 * `close` rejects if a change to a durable map could not be saved, so a command can tell that it had no effect.
 */
export async function openStores(options: StoresOptions): Promise<OpenedStores> {
  const { stateDir, redisUrl, retentionDays = DEFAULT_RETENTION_DAYS, logger } = options;
  if (!(retentionDays > 0)) throw new RangeError(`retentionDays is ${retentionDays}. Give a number above 0.`);
  if (redisUrl !== undefined) addressOf(redisUrl);
  if (options.history) checkHistoryKeys(options.history.keys);

  // Loaded here, so that a program on memoryStores pays for neither libsql nor ioredis.
  const { openLocalState } = await import("./sqlite/local-state.js");
  const replica = new Replica();
  const local = await openLocalState(resolve(stateDir), retentionDays, replica, logger);
  const firstLoad = await FirstLoad.read(resolve(stateDir), local);
  const openingHistory =
    options.history && openHistory(options.history, { stateDir: resolve(stateDir), redisUrl, logger });
  const shared =
    redisUrl === undefined
      ? undefined
      : await (await import("./redis/shared-state.js")).openSharedState(redisUrl, replica, local, logger, () =>
          firstLoad.complete(),
        );
  const owners = cachedOwners(shared ? [local.owners, shared.owners] : [local.owners]);
  const history = await openingHistory;
  const usage = dailyUsage(local, shared?.totals);

  async function close(): Promise<void> {
    await history?.close();
    await owners.settled();
    usage.handOver();
    await shared?.close();
    await firstLoad.close();
    await local.close();
  }
  let closed: Promise<void> | undefined;
  return {
    map: replica.map,
    counters: replica.counters,
    owners,
    usage,
    history,
    locks: queuedLocks((shared ?? local).tryLock),
    loaded: shared?.loaded ?? Promise.resolve(true),
    hasLoaded: () => !shared || firstLoad.isDone,
    async saveNow() {
      const [onDisk, isShared = true] = await Promise.all([local.saveEntries(), shared?.sendEntries()]);
      return { onDisk, shared: isShared };
    },
    close: () => (closed ??= close()),
  };
}
