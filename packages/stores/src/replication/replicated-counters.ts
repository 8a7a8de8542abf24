import { randomUUID } from "node:crypto";
import type { Counters } from "@turnpike/core";
import { purgeTime } from "../purge-time.js";
import { type Entry, NEVER, type Space } from "./entry.js";
import { versionMaker } from "./version.js";

export const COUNTERS = "counters";

interface Counter {
  readonly expiresAt: number;
  /** What each process has added, by the id that it drew at its start. */
  readonly shares: Map<string, Entry>;
  sum: number;
}

/** Each process publishes the total that it has added itself, never an increment, so nothing can be counted twice. */
export class ReplicatedCounters implements Counters, Space {
  readonly #origin = randomUUID();
  readonly #counters = new Map<string, Counter>();
  readonly #publish: (entry: Entry) => void;
  readonly #nextVersion = versionMaker();

  constructor(publish: (entry: Entry) => void) {
    this.#publish = publish;
  }

  get(key: string): number {
    return this.#live(key)?.sum ?? 0;
  }

  add(key: string, amount: number, expiresAt: number): void {
    // One NaN would switch a budget off until its period ends.
    if (amount === 0 || !Number.isFinite(amount)) return;
    const keepUntil = Math.min(Math.ceil(expiresAt), NEVER);
    const own = this.#live(key)?.shares.get(this.#origin);
    this.#publish({
      space: COUNTERS,
      key: own?.key ?? this.#origin + key,
      value: amountIn(own) + amount,
      version: this.#nextVersion(own?.version),
      expiresAt: keepUntil,
      keepUntil,
      durable: true,
    });
  }

  merge(entry: Entry): boolean {
    const origin = entry.key.slice(0, this.#origin.length);
    const key = entry.key.slice(origin.length);
    let counter = this.#counters.get(key);
    if (!counter || (entry.expiresAt > counter.expiresAt && !this.#live(key))) {
      counter = { expiresAt: entry.expiresAt, shares: new Map(), sum: 0 };
      this.#counters.set(key, counter);
    }
    if (entry.version <= (counter.shares.get(origin)?.version ?? "")) return false;
    counter.shares.set(origin, entry);
    // Summed afresh: adding differences would let sums of money drift.
    counter.sum = 0;
    for (const share of counter.shares.values()) counter.sum += amountIn(share);
    return true;
  }

  snapshot(): Entry[] {
    const purgeBefore = purgeTime();
    for (const [key, { expiresAt }] of this.#counters) if (expiresAt <= purgeBefore) this.#counters.delete(key);
    return [...this.#counters.values()].flatMap(({ shares }) => [...shares.values()]);
  }

  /** An expired counter is left for `snapshot` to delete, since the clock may step back. */
  #live(key: string): Counter | undefined {
    const counter = this.#counters.get(key);
    return counter && counter.expiresAt > Date.now() ? counter : undefined;
  }
}

function amountIn(share: Entry | undefined): number {
  return (share?.value as number | undefined) ?? 0;
}
