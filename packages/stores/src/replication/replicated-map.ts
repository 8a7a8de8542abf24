import { memoryMap, type SharedMap, type SharedMapOptions } from "@turnpike/core";
import { DAY_MS, type Entry, NEVER, type Space } from "./entry.js";
import { editVersion, versionMaker } from "./version.js";

interface LocalEntry {
  readonly entry: Entry;
  /** Its expiry by the monotonic clock, so that a step of the wall clock neither ends nor prolongs it. */
  readonly liveUntil: number;
}

type Listener<Value> = (key: string, value: Value | undefined, previous: Value | undefined) => void;

/** A map whose last write wins everywhere. A deletion is an entry too, so catching up cannot undo it. */
export class ReplicatedMap<Value> implements SharedMap<Value>, Space {
  readonly #space: string;
  readonly #publish: (entry: Entry) => void;
  readonly #nextVersion = versionMaker();
  readonly #listeners: Listener<Value>[] = [];
  #options: SharedMapOptions | undefined;
  #entries = memoryMap<LocalEntry>();

  constructor(space: string, publish: (entry: Entry) => void) {
    this.#space = space;
    this.#publish = publish;
  }

  get maxEntries(): number | undefined {
    return this.#options?.maxEntries;
  }

  /** Entries can arrive before anyone asks for the map, so its options come later. The first ones given hold. */
  configure(options: SharedMapOptions): void {
    if (this.#options) return;
    this.#options = options;
    if (options.maxEntries === undefined) return;
    const arrived = this.snapshot();
    this.#entries = memoryMap(options);
    for (const entry of arrived) this.merge(entry);
  }

  get(key: string): Value | undefined {
    return valueIn(this.#entries.get(key)) as Value | undefined;
  }

  set(key: string, value: Value, ttlMs = NEVER): void {
    const expiresAt = Math.min(Math.ceil(Date.now() + ttlMs), NEVER);
    this.#write(key, value, expiresAt, expiresAt);
  }

  delete(key: string): void {
    // A deletion is kept as long as the entry that it replaces. One that has not arrived here yet may never expire.
    const isOpenEnded = this.#options?.durable && !this.#entries.get(key);
    this.#write(key, undefined, 0, isOpenEnded ? NEVER : Date.now() + DAY_MS);
  }

  entries(): [string, Value][] {
    return [...this.#entries.entries()]
      .filter(([, local]) => valueIn(local) !== undefined)
      .map(([key, { entry }]) => [key, entry.value as Value]);
  }

  watch(listener: Listener<Value>): void {
    this.#listeners.push(listener);
  }

  merge(entry: Entry): boolean {
    const replaced = this.#entries.get(entry.key);
    if (entry.version <= (replaced?.entry.version ?? "")) return false;
    const now = Date.now();
    this.#entries.set(
      entry.key,
      { entry, liveUntil: performance.now() + entry.expiresAt - now },
      entry.keepUntil - now,
    );
    for (const listener of this.#listeners)
      listener(entry.key, this.get(entry.key), valueIn(replaced) as Value | undefined);
    return true;
  }

  snapshot(): Entry[] {
    return Array.from(this.#entries.entries(), ([, { entry }]) => entry);
  }

  #write(key: string, value: Value | undefined, expiresAt: number, keepUntil: number): void {
    const replaced = this.#entries.get(key)?.entry;
    const isEdit = this.#options?.finalDeletes && replaced && value !== undefined;
    if (isEdit && replaced.value === undefined) return;
    this.#publish({
      space: this.#space,
      key,
      value,
      version: isEdit ? editVersion(replaced.version, this.#nextVersion) : this.#nextVersion(replaced?.version),
      expiresAt,
      keepUntil: Math.max(keepUntil, replaced?.keepUntil ?? 0),
      durable: this.#options?.durable ?? false,
    });
  }
}

function valueIn(local: LocalEntry | undefined): unknown {
  return local && local.liveUntil > performance.now() ? local.entry.value : undefined;
}
