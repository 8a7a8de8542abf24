import { randomUUID } from "node:crypto";
import type { SharedMap, Stores } from "@turnpike/core";
import type { Amounts, Spender, Unit } from "./budgets.js";

const PUBLISH_DELAY_MS = 20;
const HEARTBEAT_MS = 5000;
/** How long the reservations of a replica that has died still count. */
const PUBLISHED_FOR_MS = 3 * HEARTBEAT_MS;

/** What one replica's running turns have reserved. */
type Published = Readonly<Partial<Record<Spender, Amounts>>>;

export interface Reserved {
  readonly here: number;
  readonly elsewhere: number;
  /** This one included. */
  readonly replicas: number;
}

/** The sums that running turns have reserved, here and on other replicas. They never reach the disk or the counters. */
export class ReservedAmounts {
  readonly #id = randomUUID();
  readonly #sums = new Map<Spender, Amounts & { readonly turns: number }>();
  readonly #shared: SharedMap<Published> | undefined;
  readonly #heartbeat: NodeJS.Timeout | undefined;
  #publishing: NodeJS.Timeout | undefined;
  #hasPeers = false;

  constructor(stores: Pick<Stores, "map"> | undefined) {
    this.#shared = stores?.map("reservations");
    this.#heartbeat = stores && setInterval(this.#publish, HEARTBEAT_MS).unref();
    this.#publish();
  }

  of(spender: Spender, unit: Unit): Reserved {
    let elsewhere = 0;
    let replicas = 1;
    for (const [id, published] of this.#shared?.entries() ?? []) {
      if (id === this.#id) continue;
      elsewhere += published[spender]?.[unit] ?? 0;
      replicas++;
    }
    this.#hasPeers = replicas > 1;
    return { here: this.#sums.get(spender)?.[unit] ?? 0, elsewhere, replicas };
  }

  /** Adds one turn's amounts, or with -1 takes them off again. */
  change(spender: Spender, amounts: Amounts, sign: 1 | -1): void {
    const { turns = 0, tokens = 0, cost = 0 } = this.#sums.get(spender) ?? {};
    // Counting turns lets the sums end at exactly nothing, whatever rounding has done to them.
    if (turns + sign === 0) this.#sums.delete(spender);
    else {
      const sum = { turns: turns + sign, tokens: tokens + sign * amounts.tokens, cost: cost + sign * amounts.cost };
      this.#sums.set(spender, sum);
    }
    if (this.#hasPeers) this.#publishing ??= setTimeout(this.#publish, PUBLISH_DELAY_MS).unref();
  }

  close(): void {
    clearInterval(this.#heartbeat);
    clearTimeout(this.#publishing);
    this.#hasPeers = false;
    this.#shared?.set(this.#id, {}, 0);
  }

  readonly #publish = (): void => {
    clearTimeout(this.#publishing);
    this.#publishing = undefined;
    this.#shared?.set(this.#id, Object.fromEntries(this.#sums), PUBLISHED_FOR_MS);
  };
}
