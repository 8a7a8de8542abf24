import { setImmediate as endOfTick } from "node:timers/promises";
import { memoryMap, type Owner, type OwnerStore } from "@turnpike/core";
import { DAY_MS } from "./replication/entry.js";

/** Upstreams keep a stored response for 30 days. */
export const OWNER_TTL_MS = 31 * DAY_MS;
const MAX_CACHED = 20_000;

/** Of two records for one response, the one that expires later was written later, and wins. */
export interface OwnerRecord {
  readonly responseId: string;
  readonly owner: Owner;
  readonly expiresAt: number;
}

/** The disk or Redis. Neither call rejects. */
export interface OwnerArchive {
  save(records: readonly OwnerRecord[]): Promise<unknown>;
  find(responseId: string): Promise<OwnerRecord | undefined>;
}

/**
 * All owners that are put in one tick share one write to each archive. Every look-up asks the archives, since another
 * process may have billed the response or seen its id go to another client. The cache is for what they lack.
 */
export function cachedOwners(archives: readonly OwnerArchive[]): OwnerStore & { saved(): Promise<void> } {
  const cache = memoryMap<OwnerRecord>({ maxEntries: MAX_CACHED });
  let batch: OwnerRecord[] = [];
  let saved = Promise.resolve();

  async function saveBatch(): Promise<void> {
    await endOfTick();
    const records = batch;
    batch = [];
    await Promise.all(archives.map((archive) => archive.save(records)));
  }

  return {
    saved: () => saved,
    put(responseId, owner) {
      const expiresAt = Math.max(Date.now() + OWNER_TTL_MS, (cache.get(responseId)?.expiresAt ?? 0) + 1);
      const record = { responseId, owner, expiresAt };
      cache.set(responseId, record);
      if (batch.push(record) === 1) saved = saveBatch();
      return saved;
    },
    async get(responseId) {
      const found = await Promise.all(archives.map((archive) => archive.find(responseId)));
      let latest = cache.get(responseId);
      for (const record of found) if (record && record.expiresAt > (latest?.expiresAt ?? 0)) latest = record;
      if (latest) cache.set(responseId, latest);
      return latest && latest.expiresAt > Date.now() ? latest.owner : undefined;
    },
  };
}
