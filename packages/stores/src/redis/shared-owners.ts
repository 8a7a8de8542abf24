import { settleWithin } from "@turnpike/core";
import { OWNER_TTL_MS, type OwnerArchive, type OwnerRecord } from "../owners.js";
import type { OwnerTable } from "../sqlite/owner-table.js";
import type { Argument, RedisConnection } from "./connection.js";
import type { Reconnector } from "./reconnector.js";
import { PREFIX, parseVersioned } from "./scripts.js";

/** For each database, the expiry below which all its owners are in Redis. If Redis loses owners, it loses this too. */
const MARKS_KEY = `${PREFIX}owner-marks`;
/** Longer than any command can be on its way. */
const MARK_MARGIN_MS = 10_000;
// A turn waits for these, and a stalled Redis takes a while to count as down.
const SAVE_WAIT_MS = 100;
const FIND_WAIT_MS = 500;

const ownerKey = (responseId: string): string => `${PREFIX}owner:${responseId}`;

/** The owners of stored responses in Redis, one key each. */
export class SharedOwners implements OwnerArchive {
  readonly #reconnector: Reconnector;
  readonly #table: OwnerTable;
  #caughtUpOn: RedisConnection | undefined;

  constructor(reconnector: Reconnector, table: OwnerTable) {
    this.#reconnector = reconnector;
    this.#table = table;
  }

  save(records: readonly OwnerRecord[]): Promise<unknown> {
    const saved = this.#reconnector.attempt((connection) => write(connection, records));
    return settleWithin(SAVE_WAIT_MS, saved);
  }

  find(responseId: string): Promise<OwnerRecord | undefined> {
    const found = this.#reconnector.attempt(async (connection) => {
      const stored = await connection.call((redis) => redis.get(ownerKey(responseId)));
      return stored === null ? undefined : parseRecord(responseId, stored);
    });
    return settleWithin(FIND_WAIT_MS, found);
  }

  replace(record: OwnerRecord, seenExpiresAt: number): Promise<OwnerRecord | undefined> {
    const { responseId } = record;
    return this.#reconnector.attempt(async (connection) => {
      const held = await connection.script(
        "replaceOwner",
        [ownerKey(responseId)],
        [...valuesOf(record), seenExpiresAt],
      );
      return typeof held === "string" ? parseRecord(responseId, held) : record;
    });
  }

  async catchUp(connection: RedisConnection): Promise<void> {
    const mark = await connection.call((redis) => redis.hget(MARKS_KEY, this.#table.id ?? ""));
    for (const page of this.#table.pagesFrom(Math.max(Number(mark), Date.now()))) await write(connection, page);
    this.#caughtUpOn = connection;
  }

  async advanceMark(connection: RedisConnection): Promise<void> {
    const { id } = this.#table;
    if (id === undefined || connection !== this.#caughtUpOn) return;
    await connection.call((redis) => redis.hset(MARKS_KEY, id, Date.now() + OWNER_TTL_MS - MARK_MARGIN_MS));
  }
}

function write(connection: RedisConnection, records: readonly OwnerRecord[]): Promise<unknown> {
  return connection.script(
    "mergeOwners",
    records.map(({ responseId }) => ownerKey(responseId)),
    records.flatMap(valuesOf),
  );
}

function valuesOf({ owner, expiresAt }: OwnerRecord): Argument[] {
  return [expiresAt, JSON.stringify({ owner, expiresAt })];
}

function parseRecord(responseId: string, stored: string): OwnerRecord {
  return { responseId, ...parseVersioned<Omit<OwnerRecord, "responseId">>(stored) };
}
