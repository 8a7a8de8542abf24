import { randomUUID } from "node:crypto";
import type { TryLock } from "../locks.js";
import type { Connection } from "./connection.js";
import type { Link } from "./link.js";
import { EPOCH_KEY, PREFIX } from "./scripts.js";

/** Renewed at each heartbeat, so it runs out only for a holder that has died, or been cut off, for this long. */
const LEASE_MS = 60_000;
/** Redis may have come back without its locks. Their holders get this long to put them back. */
const GRACE_MS = 3000;

/** Locks as leases in Redis. */
export class SharedLocks {
  readonly #link: Link;
  /** Each lock's key by its token. */
  readonly #held = new Map<string, string>();
  readonly #toRelease = new Map<string, string>();

  constructor(link: Link) {
    this.#link = link;
  }

  readonly tryLock: TryLock = async (name) => {
    const { connection } = this.#link;
    if (!connection) throw new Error(`Redis is down, so the lock "${name}" cannot be taken.`);
    if (performance.now() - connection.startedAt < GRACE_MS) return undefined;

    const key = `${PREFIX}lock:${name}`;
    const token = randomUUID();
    const release = async (): Promise<void> => {
      this.#held.delete(token);
      this.#toRelease.set(token, key);
      await this.#link.attempt((current) => this.renew(current));
    };
    try {
      if (!(await hold(connection, key, token))) return undefined;
    } catch (error) {
      // Only the reply may have been lost.
      await release();
      throw error;
    }
    this.#held.set(token, key);
    return release;
  };

  /** Extends or restores the locks that are held, and gives back those that are done with. */
  async renew(connection: Connection): Promise<void> {
    await Promise.all([
      ...Array.from(this.#held, ([token, key]) => hold(connection, key, token)),
      ...Array.from(this.#toRelease, async ([token, key]) => {
        await connection.script("releaseLock", [key], [token]);
        this.#toRelease.delete(token);
      }),
    ]);
  }
}

function hold(connection: Connection, key: string, token: string): Promise<unknown> {
  return connection.script("holdLock", [key, EPOCH_KEY], [token, LEASE_MS, connection.epoch ?? ""]);
}
