import type { TurnFailure } from "../failure/turn-failure.js";
import type { Client } from "../ports/client.js";
import type { Billing } from "./billing.js";
import type { TurnEvent } from "./turn-event.js";

export const DEFAULT_MAX_SENDS = 8;
/** However often its request is changed, a turn is sent at most this many times `maxSends`. */
const MAX_SENDS_FACTOR = 4;

/** What a transport knows of an attempt. It reports each fact as soon as it has it. */
export interface AttemptFacts {
  transport?: string;
  socket?: "new" | "reused" | "adopted";
  deflate?: boolean;
  body?: "delta" | "full";
  bodyBytes?: number;
  /** The client's fields that did not go up, because the account does not take them. */
  droppedFields?: readonly string[];
  /** The fingerprint of the credentials that were used. */
  credentials?: string;
  upstreamRequestId?: string;
}

/** One try at a turn. Times come from `TurnRecord.now`. */
export interface Attempt extends AttemptFacts {
  readonly accountId: string | undefined;
  readonly billing: Billing | undefined;
  /** It ran beside another attempt at the same turn, which had started first. */
  readonly hedged: boolean;
  readonly startedAt: number;
  outputAt?: number;
  endedAt?: number;
  /** Its terminal event, before any of the user's policies changed it. */
  ending?: TurnEvent;
  failure?: TurnFailure;
}

/**
 * The state that every copy of a turn shares: the commit, the sends, the deadline, and the log of its attempts.
 * Facts about one answer travel with its events instead.
 */
export class TurnRecord {
  /** Unix milliseconds. */
  readonly startedAt: number = Date.now();
  readonly attempts: Attempt[] = [];
  maxSends: number = DEFAULT_MAX_SENDS;
  /** On the clock of `now`. */
  deadline: number = Number.POSITIVE_INFINITY;
  lastFailure: TurnFailure | undefined;
  /** The client as it was when the turn was admitted, which may be newer than its socket. */
  client: Client | undefined;
  /** Time spent waiting for an account that was full or rate-limited. */
  waitedMs = 0;
  /** Set during such a wait, and moved back by the earlier ones. On the clock of `now`. */
  waitingSince: number | undefined;
  /** A frame that was passed on changed the context in a way that history cannot repeat. */
  contextChanged = false;
  readonly #clockAtStart = performance.now();
  #committed = false;
  #sends = 0;
  #sendsOfEarlierRequests = 0;

  /** Unix milliseconds, counted from `startedAt` on a monotonic clock, so a step of the wall clock changes no duration. */
  now(): number {
    return this.startedAt + Math.round(performance.now() - this.#clockAtStart);
  }

  /** Whether something has happened that a second send would repeat. */
  get committed(): boolean {
    return this.#committed;
  }

  /** Tries so far. One that failed before it reached a transport counts too, or a bare `retry()` could spin on it. */
  get sends(): number {
    return this.#sends;
  }

  get canSend(): boolean {
    const allowed = Math.min(this.#sendsOfEarlierRequests + this.maxSends, MAX_SENDS_FACTOR * this.maxSends);
    return !this.#committed && this.#sends < allowed && this.now() < this.deadline;
  }

  /** The terminal event of the attempt that answered, if one did. */
  get ending(): TurnEvent | undefined {
    return this.attempts.findLast(({ ending }) => ending)?.ending;
  }

  commit(): void {
    this.#committed = true;
  }

  /** Counts a send and logs it. */
  beginAttempt(accountId: string | undefined, billing?: Billing): Attempt {
    const attempt: Attempt = { accountId, billing, hedged: false, startedAt: this.now() };
    this.#sends++;
    this.attempts.push(attempt);
    return attempt;
  }

  /** Makes a try that failed cost at least one send. `sendsBefore` is `sends` as the try began. */
  countFailedTry(sendsBefore: number): void {
    this.#sends = Math.max(this.#sends, sendsBefore + 1);
  }

  /** Takes the last send back. The caller must rule its account out for this turn, so that refunds cannot go on for ever. */
  refundSend(): void {
    this.#sends = Math.max(0, this.#sends - 1);
  }

  /** Gives a changed request `maxSends` of its own. */
  renewSends(): void {
    this.#sendsOfEarlierRequests = this.#sends;
  }

  /** Adds to the running attempt. */
  note(facts: AttemptFacts): void {
    Object.assign(this.attempts.at(-1) ?? {}, facts);
  }
}
