import type { Version } from "./version.js";

/** Later than any real time, and unlike `Infinity` it survives JSON. */
export const NEVER = Number.MAX_SAFE_INTEGER;
export const DAY_MS = 86_400_000;

/**
 * One write to a map or a counter, as the disk and Redis carry it. Of two entries for one key the higher version wins,
 * so an entry may arrive late, twice or by two routes.
 */
export interface Entry {
  /** `COUNTERS`, or the space of one map. */
  readonly space: string;
  readonly key: string;
  /** Absent for a deletion. */
  readonly value?: unknown;
  readonly version: Version;
  readonly expiresAt: number;
  /** An entry is kept, expired or not, for as long as an older one that it replaced could turn up. */
  readonly keepUntil: number;
  readonly durable: boolean;
}

/** The entries of one map, or of the counters, in memory. */
export interface Space {
  readonly maxEntries?: number | undefined;
  /** Takes the entry if it is newer than the one that is here, and says whether it was. */
  merge(entry: Entry): boolean;
  /** Also forgets the entries whose time is up. */
  snapshot(): Entry[];
}

/** The disk or Redis: it is given every new entry, unless the entry came from it. */
export interface ReplicationTarget {
  /** `own` says that this process wrote it. */
  send(entry: Entry, own: boolean): void;
}

/** The same for all versions of an entry. */
export function idOf({ space, key }: Entry): string {
  return JSON.stringify([space, key]);
}
