import { purgeTime } from "../purge-time.js";
import { type Entry, idOf, type ReplicationTarget } from "../replication/entry.js";
import type { Replica } from "../replication/replica.js";
import type { Version } from "../replication/version.js";
import type { Argument, RedisConnection } from "./connection.js";
import type { Reconnector } from "./reconnector.js";
import { PREFIX } from "./scripts.js";
import { WriteBatcher } from "./write-batcher.js";

const SPACES_KEY = `${PREFIX}spaces`;
const KEYS_SPACE = "map:keys";
/** A larger space, such as affinity under load, is not waited for at the start. */
const MAX_AWAITED_ENTRIES = 25_000;

const entriesKey = (space: string): string => `${PREFIX}entries:${space}`;

/** Maps and counters in Redis: a hash for each space, and a channel on which every change is announced. */
export class SharedEntries implements ReplicationTarget {
  readonly writes: WriteBatcher<Entry>;
  readonly #replica: Replica;
  readonly #channel: string;

  constructor(reconnector: Reconnector, replica: Replica) {
    this.#replica = replica;
    // Channels, unlike keys, are common to all of a server's databases.
    this.#channel = `${PREFIX}news:${reconnector.database}`;
    this.writes = new WriteBatcher(reconnector, (connection, batch) => this.#write(connection, batch));
    replica.targets.push(this);
  }

  send(entry: Entry): void {
    this.writes.add(idOf(entry), entry);
  }

  /** Exchanges what either side lacks. `usable` is called once only the large spaces are left. */
  async catchUp(connection: RedisConnection, usable: () => void): Promise<void> {
    // Subscribed first, so that no change falls between the reading and the subscription.
    await connection.listen(this.#channel, (changes) => {
      for (const entry of JSON.parse(changes) as Entry[]) this.#replica.receive(entry, this);
    });
    const shared = await connection.call((redis) => redis.smembers(SPACES_KEY));
    const spaces = await Promise.all(
      [...new Set([...shared, ...this.#replica.spaces.keys()])].map(async (name) => ({
        name,
        size: await connection.call((redis) => redis.hlen(entriesKey(name))),
      })),
    );
    // However many keys there are, a replica is of no use without them.
    const weight = ({ name, size }: { name: string; size: number }): number => (name === KEYS_SPACE ? 0 : size);
    for (const space of spaces.sort((a, b) => weight(a) - weight(b))) {
      if (weight(space) > MAX_AWAITED_ENTRIES) usable();
      await this.#exchange(connection, space.name);
    }
    usable();
  }

  async #exchange(connection: RedisConnection, space: string): Promise<void> {
    const sharedVersions = new Map<string, Version>();
    await connection.scan<Entry>(entriesKey(space), (entry) => {
      sharedVersions.set(entry.key, entry.version);
      this.#replica.receive(entry, this);
    });
    const held = this.#replica.spaces.get(space)?.snapshot() ?? [];
    const lacking = held.filter(({ key, version }) => version > (sharedVersions.get(key) ?? ""));
    await this.writes.sendNow(connection, lacking);
  }

  #write(connection: RedisConnection, entries: readonly Entry[]): Promise<unknown> {
    const bySpace = new Map<string, Argument[]>();
    for (const entry of entries) {
      const { space, key, version, keepUntil, durable } = entry;
      // No bound may push out a revocation.
      const maxEntries = durable ? 0 : (this.#replica.spaces.get(space)?.maxEntries ?? 0);
      const values = bySpace.get(space) ?? [this.#channel, space, purgeTime(), maxEntries];
      values.push(JSON.stringify(key), version, keepUntil, JSON.stringify(entry));
      bySpace.set(space, values);
    }
    return Promise.all(
      Array.from(bySpace, ([space, values]) =>
        connection.script("mergeEntries", [entriesKey(space), `${PREFIX}expiry:${space}`, SPACES_KEY], values),
      ),
    );
  }
}
