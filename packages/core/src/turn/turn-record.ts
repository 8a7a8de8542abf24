import type { TurnFailure } from "../failure/turn-failure.js";
import type { Account } from "../ports/account.js";
import type { Client } from "../ports/client.js";
import type { Steering } from "./steering.js";

export const DEFAULT_MAX_SENDS = 8;

/** What a transport knows of an attempt. It reports each fact as soon as it has it. */
export interface AttemptFacts {
  transport?: string;
  socket?: "new" | "reused" | "adopted";
  deflate?: boolean;
  body?: "delta" | "full";
  bodyBytes?: number;
  /** The fingerprint of the credentials that were used. */
  credentials?: string;
  upstreamRequestId?: string;
}

/** One try at a turn. Times are Unix milliseconds. */
export interface Attempt extends AttemptFacts {
  readonly accountId: string | undefined;
  readonly startedAt: number;
  outputAt?: number;
  endedAt?: number;
  failure?: TurnFailure;
}

/** The state that every copy of a turn shares, so that no policy can forget that output has gone out. */
export class TurnRecord {
  readonly startedAt: number = Date.now();
  readonly attempts: Attempt[] = [];
  /** Tries so far, whatever their cause. One that failed before it reached a transport counts too. */
  sends = 0;
  maxSends: number = DEFAULT_MAX_SENDS;
  /** Unix milliseconds. */
  deadline: number = Number.POSITIVE_INFINITY;
  lastFailure: TurnFailure | undefined;
  /** The client as it was when the turn was admitted, which may be newer than its socket. */
  client: Client | undefined;
  /** The model that the turn's tokens count for, after any policy has renamed it. */
  model: string | undefined;
  /** The account that was chosen last. */
  account: Account | undefined;
  /** Time spent waiting for an account that was full or rate-limited. */
  waitedMs = 0;
  /** Set during such a wait, and moved back by the earlier ones. Unix milliseconds. */
  waitingSince: number | undefined;
  /** The gateway made the ending itself, so no upstream holds this response, and it says nothing about one. */
  answeredLocally = false;
  /** A frame that was passed on changed the context in a way that history cannot repeat. */
  contextChanged = false;
  steering: Steering | undefined;
  /** Kept by `sessionOf`. */
  sessionKey: string | undefined;
  #committed = false;

  /** Whether something has happened that a second send would repeat. */
  get committed(): boolean {
    return this.#committed;
  }

  get canSend(): boolean {
    return !this.#committed && this.sends < this.maxSends && Date.now() < this.deadline;
  }

  commit(): void {
    this.#committed = true;
  }

  beginAttempt(accountId: string | undefined): Attempt {
    const attempt: Attempt = { accountId, startedAt: Date.now() };
    this.sends++;
    this.attempts.push(attempt);
    return attempt;
  }

  /** Adds to the running attempt. */
  note(facts: AttemptFacts): void {
    Object.assign(this.attempts.at(-1) ?? {}, facts);
  }
}
