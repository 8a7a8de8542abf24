import { randomUUID } from "node:crypto";
import type { TryLock } from "../locks.js";
import type { RedisConnection } from "./connection.js";
import type { Reconnector } from "./reconnector.js";
import { EPOCH_KEY, PREFIX } from "./scripts.js";

/** Renewed at each heartbeat, so it runs out only for a holder that has died, or been cut off, for this long. */
const LOCK_TTL_MS = 60_000;
/** Redis may have come back without its locks. Their holders get this long to put them back. */
const GRACE_MS = 3000;

/** Locks as Redis keys that expire unless their holder renews them. */
export class SharedLocks {
  readonly #reconnector: Reconnector;
  /** Each lock's key by its token. */
  readonly #held = new Map<string, string>();
  readonly #toRelease = new Map<string, string>();

  constructor(reconnector: Reconnector) {
    this.#reconnector = reconnector;
  }

  readonly tryLock: TryLock = async (name) => {
    const { connection } = this.#reconnector;
    if (!connection) throw new Error(`Redis is down, so the lock "${name}" cannot be taken.`);
    if (performance.now() - connection.startedAt < GRACE_MS) return undefined;

    const key = `${PREFIX}lock:${name}`;
    const token = randomUUID();
    const release = async (): Promise<void> => {
      this.#held.delete(token);
      this.#toRelease.set(token, key);
      await this.#reconnector.attempt((current) => this.renew(current));
    };
    try {
      if (!(await takeOrRenew(connection, key, token))) return undefined;
    } catch (error) {
      // Only the reply may have been lost.
      await release();
      throw error;
    }
    this.#held.set(token, key);
    return release;
  };

  /** Extends or restores the locks that are held, and gives back those that are done with. */
  async renew(connection: RedisConnection): Promise<void> {
    await Promise.all([
      ...Array.from(this.#held, ([token, key]) => takeOrRenew(connection, key, token)),
      ...Array.from(this.#toRelease, async ([token, key]) => {
        await connection.script("releaseLock", [key], [token]);
        this.#toRelease.delete(token);
      }),
    ]);
  }
}

function takeOrRenew(connection: RedisConnection, key: string, token: string): Promise<unknown> {
  return connection.script("takeLock", [key, EPOCH_KEY], [token, LOCK_TTL_MS, connection.epoch ?? ""]);
}
