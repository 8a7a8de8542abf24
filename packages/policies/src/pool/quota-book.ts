import type { QuotaWindow, SharedMap } from "@turnpike/core";

/** A reading that names no reset is not trusted for longer. */
const UNDATED_MS = 10 * 60_000;

interface Reading extends QuotaWindow {
  readonly expiresAt: number;
}

/** The latest reading of each of an account's limits. A window that has reset is forgotten. */
export class QuotaBook {
  readonly #readings: SharedMap<readonly Reading[]>;

  constructor(readings: SharedMap<readonly Reading[]>) {
    this.#readings = readings;
  }

  windows(accountId: string, now: number): readonly Reading[] {
    return this.#readings.get(accountId)?.filter(({ expiresAt }) => expiresAt > now) ?? [];
  }

  /** Of the fullest window. An account that has reported nothing counts as unused. */
  usedPercent(accountId: string, now: number): number {
    let used = 0;
    for (const { usedPercent, expiresAt } of this.#readings.get(accountId) ?? []) {
      if (expiresAt > now && usedPercent > used) used = usedPercent;
    }
    return used;
  }

  note(accountId: string, windows: readonly QuotaWindow[]): void {
    if (windows.length === 0) return;
    const now = Date.now();
    const others = this.windows(accountId, now).filter((old) => !windows.some(({ name }) => name === old.name));
    const readings = [
      ...others,
      ...windows.map((window) => ({ ...window, expiresAt: window.resetsAt ?? now + UNDATED_MS })),
    ];
    const ttlMs = Math.max(...readings.map(({ expiresAt }) => expiresAt)) - now;
    this.#readings.set(accountId, readings, Math.max(1, Math.ceil(ttlMs)));
  }

  forget(accountId: string): void {
    this.#readings.delete(accountId);
  }
}
