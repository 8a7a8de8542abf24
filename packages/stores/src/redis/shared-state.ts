import { type Logger, settleWithin } from "@turnpike/core";
import type { TryLock } from "../locks.js";
import type { OwnerArchive } from "../owners.js";
import { repeat } from "../repeat.js";
import type { Replica } from "../replication/replica.js";
import type { LocalState } from "../sqlite/local-state.js";
import type { TotalsExchange } from "../usage/daily-usage.js";
import { Reconnector } from "./reconnector.js";
import { SharedEntries } from "./shared-entries.js";
import { SharedLocks } from "./shared-locks.js";
import { SharedOwners } from "./shared-owners.js";
import { SharedTotals } from "./shared-totals.js";

/** A refused connection ends the wait at once. Only a silent or slow Redis uses it up. */
const OPEN_WAIT_MS = 1000;
const SEND_WAIT_MS = 500;
const CLOSE_WAIT_MS = 2000;
const COPY_TOTALS_EVERY_MS = 60_000;

export interface SharedState {
  readonly owners: OwnerArchive;
  readonly totals: TotalsExchange;
  readonly tryLock: TryLock;
  /** True once the maps and counters are loaded, or false if Redis proves to be down before that. */
  readonly loaded: Promise<boolean>;
  /** Sends the changes to maps and counters now. False if Redis did not take them in time. */
  sendEntries(): Promise<boolean>;
  close(): Promise<void>;
}

/** Joins the replicas on a Redis. Resolves as `loaded` does, or after a second. */
export async function openSharedState(
  url: string,
  replica: Replica,
  local: LocalState,
  logger: Logger,
  onLoaded: () => void,
): Promise<SharedState> {
  const reconnector = new Reconnector(url, logger);
  const entries = new SharedEntries(reconnector, replica);
  const owners = new SharedOwners(reconnector, local.owners);
  const totals = new SharedTotals(reconnector, local.totals);
  const locks = new SharedLocks(reconnector);

  const loaded = new Promise<boolean>((resolve) =>
    reconnector.start({
      async catchUp(connection) {
        await locks.renew(connection);
        await entries.catchUp(connection, () => {
          onLoaded();
          resolve(true);
        });
        await Promise.all([owners.catchUp(connection), totals.catchUp(connection)]);
      },
      async heartbeat(connection) {
        await locks.renew(connection);
        await owners.advanceMark(connection);
      },
      down: () => resolve(false),
    }),
  );
  await settleWithin(OPEN_WAIT_MS, loaded);
  const stopCopying = repeat(COPY_TOTALS_EVERY_MS, () => totals.fetch());

  async function sendEntries(): Promise<boolean> {
    const sent = entries.writes.flush().then(() => reconnector.connection !== undefined);
    return (await settleWithin(SEND_WAIT_MS, sent)) ?? false;
  }

  async function close(): Promise<void> {
    void stopCopying();
    await settleWithin(CLOSE_WAIT_MS, Promise.all([entries.writes.flush(), totals.writes.flush()]));
    reconnector.close();
  }
  return { owners, totals, tryLock: locks.tryLock, loaded, sendEntries, close };
}
