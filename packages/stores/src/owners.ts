import { setImmediate as endOfTick } from "node:timers/promises";
import { memoryMap, type Owner, type OwnerStore } from "@turnpike/core";
import { queuedLocks } from "./locks.js";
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

/** The disk or Redis. No call rejects. */
export interface OwnerArchive {
  save(records: readonly OwnerRecord[]): Promise<unknown>;
  find(responseId: string): Promise<OwnerRecord | undefined>;
  /**
   * Writes `record` and gives it back, unless one that expires after `seenExpiresAt` is there: then it gives that one.
   * Gives `undefined` if it is failing.
   */
  replace(record: OwnerRecord, seenExpiresAt: number): Promise<OwnerRecord | undefined>;
}

/**
 * All owners that are put in one tick share one write to each archive. Every look-up asks the archives, since another
 * process may have billed the response or seen its id go to another client. The cache is for what they lack.
 */
export function cachedOwners(archives: readonly OwnerArchive[]): OwnerStore & { settled(): Promise<void> } {
  const cache = memoryMap<OwnerRecord>({ maxEntries: MAX_CACHED });
  let batch: OwnerRecord[] = [];
  let saved = Promise.resolve();
  let updates = Promise.resolve();
  const inTurn = queuedLocks(() => () => {});

  async function saveBatch(): Promise<void> {
    await endOfTick();
    const records = batch;
    batch = [];
    await Promise.all(archives.map((archive) => archive.save(records)));
  }

  function recordOf(responseId: string, owner: Owner): OwnerRecord {
    const expiresAt = Math.max(Date.now() + OWNER_TTL_MS, (cache.get(responseId)?.expiresAt ?? 0) + 1);
    return { responseId, owner, expiresAt };
  }

  function remember(record: OwnerRecord | undefined): void {
    if (record && record.expiresAt > (cache.get(record.responseId)?.expiresAt ?? 0))
      cache.set(record.responseId, record);
  }

  function save(record: OwnerRecord): Promise<void> {
    remember(record);
    if (batch.push(record) === 1) saved = saveBatch();
    return saved;
  }

  function cached(responseId: string): Owner | undefined {
    const record = cache.get(responseId);
    return record && record.expiresAt > Date.now() ? record.owner : undefined;
  }

  async function get(responseId: string): Promise<Owner | undefined> {
    for (const record of await Promise.all(archives.map((archive) => archive.find(responseId)))) remember(record);
    return cached(responseId);
  }

  /** The most widely shared archive that answers decides. Gives the record that came in between, if one did. */
  async function replace(record: OwnerRecord, seenExpiresAt: number): Promise<OwnerRecord | undefined> {
    for (const archive of [...archives].reverse()) {
      const held = await archive.replace(record, seenExpiresAt);
      if (held) return held === record ? undefined : held;
    }
    return undefined;
  }

  async function update(responseId: string, change: (owner: Owner | undefined) => Owner | undefined): Promise<void> {
    await get(responseId);
    for (let owner = change(cached(responseId)); owner; owner = change(cached(responseId))) {
      const record = recordOf(responseId, owner);
      const newer = await replace(record, cache.get(responseId)?.expiresAt ?? 0);
      if (!newer) return save(record);
      remember(newer);
    }
  }

  return {
    get,
    put: (responseId, owner) => save(recordOf(responseId, owner)),
    update(responseId, change) {
      const updated = inTurn.run(responseId, () => update(responseId, change));
      updates = Promise.allSettled([updates, updated]).then(() => {});
      return updated;
    },
    async settled() {
      await Promise.all([updates, saved]);
      // A turn that waited for an update writes its usage next.
      await endOfTick();
    },
  };
}
