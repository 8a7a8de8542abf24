import type { AccountCooldown, SharedMap, Stores } from "@turnpike/core";

/** How long after a cooldown the next one still counts as a repeat. */
const REMEMBER_MS = 10 * 60_000;
/** Clients choose the model names, so an account keeps only this many. */
const MAX_COOLDOWNS = 64;

/** As replicas share it. Times are Unix milliseconds. */
export interface StoredCooldown extends AccountCooldown {
  readonly since: number;
  /** When one turn is let through, to see whether the limit has ended early. */
  readonly recheckAt: number;
  readonly strikes: number;
}

/** A cooldown that is timed on the monotonic clock, so that a step of the wall clock makes it neither longer nor shorter. */
export interface Cooldown {
  readonly stored: StoredCooldown;
  /** Add it to `performance.now()` to get the time on the clock that `stored` was written by. */
  readonly clockOffset: number;
}

interface Copy {
  readonly source: readonly StoredCooldown[];
  readonly cooldowns: readonly Cooldown[];
}

const NONE: readonly Cooldown[] = [];

/** Each account's cooldowns, running or lately ended. */
export class CooldownStore {
  readonly #shared: SharedMap<readonly StoredCooldown[]>;
  /** Where version 0.1 keeps them. They are read until this version has written its own. */
  readonly #earlier: SharedMap<readonly StoredCooldown[]>;
  /** The shared maps expire their entries by the wall clock, which these copies outlast. */
  readonly #copies = new Map<string, Copy>();

  constructor(stores: Pick<Stores, "map">) {
    this.#shared = stores.map("cooldowns");
    this.#earlier = stores.map("holds");
  }

  get(accountId: string): readonly Cooldown[] {
    const source = this.#shared.get(accountId) ?? this.#earlier.get(accountId);
    const copy = this.#copies.get(accountId);
    if (!source || source === copy?.source) return copy?.cooldowns ?? NONE;
    // Another replica's clock may be ahead of this one, but its cooldown has begun.
    const cooldowns = source.map((stored) => ({
      stored,
      clockOffset: Math.max(Date.now(), stored.since) - performance.now(),
    }));
    this.#copies.set(accountId, { source, cooldowns });
    return cooldowns;
  }

  set(accountId: string, all: readonly Cooldown[]): void {
    const cooldowns = all.filter((cooldown) => msUntil(cooldown, "until") > -REMEMBER_MS);
    if (cooldowns.length > MAX_COOLDOWNS) {
      const oldestMild = cooldowns.findIndex(({ stored }) => stored.state === "cooling");
      cooldowns.splice(Math.max(0, oldestMild), 1);
    }
    const source = cooldowns.map(({ stored }) => stored);
    const longestMs = Math.max(0, ...cooldowns.map((cooldown) => msUntil(cooldown, "until")));
    // An empty list is written too: other replicas would take a missing entry for an expired one, and keep their copies.
    this.#shared.set(accountId, source, Math.ceil(longestMs + REMEMBER_MS));
    if (this.#earlier.get(accountId)) this.#earlier.delete(accountId);
    this.#copies.set(accountId, { source, cooldowns });
  }
}

/** Negative once that time has passed. */
export function msUntil({ stored, clockOffset }: Cooldown, time: "since" | "until" | "recheckAt"): number {
  return stored[time] - clockOffset - performance.now();
}
