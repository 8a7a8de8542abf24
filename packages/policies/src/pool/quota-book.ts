import type { QuotaWindow, SharedMap, Stores } from "@turnpike/core";

/** A reading that names no reset is not trusted for longer. */
const UNDATED_MS = 10 * 60_000;

interface Reading extends QuotaWindow {
  readonly expiresAt: number;
}

/** The latest reading of each of an account's limits. A window that has reset is forgotten. */
export class QuotaBook {
  readonly #readings: SharedMap<readonly Reading[]>;
  /** Where version 0.1 keeps them. They are read while this version has none of its own. */
  readonly #earlier: SharedMap<readonly Reading[]>;

  constructor(stores: Pick<Stores, "map">) {
    this.#readings = stores.map("quota-windows");
    this.#earlier = stores.map("quota");
  }

  windows(accountId: string): readonly Reading[] {
    const readings = this.#readings.get(accountId) ?? this.#earlier.get(accountId);
    return readings?.filter(({ expiresAt }) => expiresAt > Date.now()) ?? [];
  }

  /** Of the fullest window that limits this model. An account that has reported nothing counts as unused. */
  usedPercent(accountId: string, model: string | undefined): number {
    let used = 0;
    for (const window of this.windows(accountId)) {
      if (window.usedPercent > used && limits(window, model)) used = window.usedPercent;
    }
    return used;
  }

  note(accountId: string, windows: readonly QuotaWindow[]): void {
    if (windows.length === 0) return;
    const now = Date.now();
    const isReplaced = (old: QuotaWindow): boolean =>
      windows.some(({ name, model }) => name === old.name && model === old.model);
    const readings = [
      ...(this.#readings.get(accountId) ?? []).filter((old) => old.expiresAt > now && !isReplaced(old)),
      ...windows.map((window) => ({ ...window, expiresAt: window.resetsAt ?? now + UNDATED_MS })),
    ];
    const ttlMs = Math.max(...readings.map(({ expiresAt }) => expiresAt)) - now;
    this.#readings.set(accountId, readings, Math.max(1, Math.ceil(ttlMs)));
  }
}

/** A login's further limits do not say which models they cover, but one for a single model is named after it. */
function limits(window: QuotaWindow, model: string | undefined): boolean {
  if (window.limit !== undefined) return window.limit === model?.toLowerCase();
  return window.model === undefined || window.model === (model ?? window.model);
}
