import {
  type Account,
  type AccountStatus,
  DEFAULT_POOL,
  generates,
  type Logger,
  type SharedMap,
  type Stores,
  type Turn,
  type TurnFailure,
} from "@turnpike/core";
import { AccountHealth } from "./account-health.js";
import { AccountLoad } from "./account-load.js";
import type { Availability } from "./availability.js";
import { QuotaBook } from "./quota-book.js";

/** One turn's slot on an account. The first call to `end` frees it. */
export interface Lease {
  readonly account: Account;
  end(outcome?: "completed" | TurnFailure): void;
}

/** All that is known of each account, by its id, and how that makes it stand. It outlives reloads. */
export class AccountRecords {
  restAtPercent: number = DEFAULT_POOL.restAtPercent;
  readonly health: AccountHealth;
  readonly quota: QuotaBook;
  readonly pauses: SharedMap<true>;
  readonly #loads = new Map<string, AccountLoad>();
  readonly #logger: Logger | undefined;
  readonly #onSlotFreed: () => void;
  #choices = 0;

  constructor(stores: Pick<Stores, "map">, logger: Logger | undefined, onSlotFreed: () => void) {
    this.health = new AccountHealth(stores.map("holds"));
    this.quota = new QuotaBook(stores.map("quota"));
    this.pauses = stores.map("pauses", { durable: true });
    this.#logger = logger;
    this.#onSlotFreed = onSlotFreed;
  }

  /** How the account stands for an operator. */
  status(account: Account, now: number): AccountStatus {
    const { id, kind, priority } = account;
    const holds = this.health.holds(id, now);
    const hold = holds.find(({ model }) => model === undefined);
    return {
      id,
      kind,
      priority,
      state: this.#stateOf(account, hold?.state, this.quota.usedPercent(id, now)),
      cause: hold?.cause,
      until: hold?.until,
      inFlight: this.#loadOf(id).inFlight,
      quota: this.quota.windows(id, now),
      spentModels: holds.flatMap(({ model, until }) => (model === undefined ? [] : [{ model, until }])),
    };
  }

  /** How the account stands for this turn. */
  standing(account: Account, turn: Turn, now: number): Availability {
    const load = this.#loadOf(account.id);
    const usedPercent = this.quota.usedPercent(account.id, now);
    const found = this.health.holdOn(account.id, turn.request.model, now);
    // A spent account can still list its models, and fetch or cancel what it has stored.
    const hold = found?.state === "spent" && !generates(turn.call) ? undefined : found;
    const state = this.#stateOf(account, hold?.state, usedPercent);
    const hasRoom = load.inFlight < account.maxConcurrent && !(load.isAtPace(now) && wasRateLimited(turn));
    const isFull = !hasRoom && (state === "ready" || state === "resting" || state === "cooling");
    return {
      account,
      hold,
      usedPercent,
      inFlight: load.inFlight,
      lastChosen: load.lastChosen,
      state: isFull ? "full" : state,
    };
  }

  /** Takes a slot. What its end tells of the account is recorded. */
  lease(account: Account, turn: Turn, sentAt: number): Lease {
    const { id } = account;
    const { model } = turn.request;
    const load = this.#loadOf(id);
    load.inFlight++;
    load.lastChosen = ++this.#choices;
    if (generates(turn.call)) this.health.noteChosen(id, model, sentAt);
    let hasEnded = false;
    const end: Lease["end"] = (outcome) => {
      if (hasEnded) return;
      hasEnded = true;
      load.inFlight--;
      if (outcome === "completed") {
        load.noteSuccess();
        this.health.noteSuccess(id, model, sentAt);
      } else if (outcome) {
        const hold = this.health.noteFailure(id, model, outcome, sentAt);
        if (outcome.reason === "rate_limited") load.noteRateLimit(Date.now() + (outcome.retryAfterMs ?? 0));
        if (hold)
          this.#logger?.warn(
            { account: id, state: hold.state, cause: hold.cause, until: hold.until },
            "An account is held back",
          );
      }
      this.#onSlotFreed();
    };
    return { account, end };
  }

  #stateOf(account: Account, held: AccountStatus["state"] | undefined, usedPercent: number): AccountStatus["state"] {
    if (account.disabled) return "off";
    if (this.pauses.get(account.id)) return "paused";
    return held ?? (usedPercent >= this.restAtPercent ? "resting" : "ready");
  }

  #loadOf(accountId: string): AccountLoad {
    const load = this.#loads.get(accountId) ?? new AccountLoad();
    if (load.lastChosen === 0) this.#loads.set(accountId, load);
    return load;
  }
}

function wasRateLimited({ record }: Turn): boolean {
  return record.attempts.some(({ failure }) => failure?.reason === "rate_limited");
}
