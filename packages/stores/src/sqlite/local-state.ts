import { join } from "node:path";
import type { Logger } from "@turnpike/core";
import type { TryLock } from "../locks.js";
import { repeat } from "../repeat.js";
import type { Replica } from "../replication/replica.js";
import { Disk } from "./disk.js";
import { EntryTable } from "./entry-table.js";
import { fileLock } from "./file-lock.js";
import { OwnerTable } from "./owner-table.js";
import { deleteExpiredRows } from "./retention.js";
import { TotalsTable } from "./totals-table.js";
import { TurnTable } from "./turn-table.js";
import { watchRemoval } from "./watch-removal.js";

const FLUSH_EVERY_MS = 250;

export interface LocalState {
  readonly owners: OwnerTable;
  readonly turns: TurnTable;
  readonly totals: TotalsTable;
  readonly tryLock: TryLock;
  /** Writes the durable maps and counters now. False if the disk did not take them. */
  saveEntries(): Promise<boolean>;
  close(): Promise<void>;
}

/** Opens the tables under `stateDir`, loads `replica` from them, and keeps them written in the background. */
export async function openLocalState(
  stateDir: string,
  retentionDays: number,
  replica: Replica,
  logger: Logger,
): Promise<LocalState> {
  const path = join(stateDir, "state.db");
  const disk = await Disk.open(path, logger);
  const entries = new EntryTable(disk, replica);
  const owners = new OwnerTable(disk);
  const turns = new TurnTable(disk, retentionDays, logger);
  const totals = new TotalsTable(disk);

  // What matters most goes first, in case the disk has room for only some of it.
  const flush = async (): Promise<boolean> =>
    (await entries.flush()) && (await owners.flush()) && (await totals.flush()) && turns.flush();
  const stopRetention = deleteExpiredRows(disk);
  const reportRemoval = watchRemoval(path, logger);
  const stopFlushing = repeat(FLUSH_EVERY_MS, () => {
    disk.reconnect();
    reportRemoval();
    entries.load();
    return flush();
  });

  async function saveEntries(): Promise<boolean> {
    let isSaved = false;
    await disk.persist(async () => {
      isSaved = await entries.flush();
      return isSaved;
    });
    return isSaved;
  }

  async function close(): Promise<void> {
    stopRetention();
    await stopFlushing();
    await disk.persist(flush);
    turns.close();
    disk.close();
    if (!entries.hasUnsavedEdits) return;
    throw new Error(`Changes to keys or pauses could not be saved to ${path}. Check space and permissions.`);
  }
  return { owners, turns, totals, tryLock: fileLock(join(stateDir, "locks")), saveEntries, close };
}
