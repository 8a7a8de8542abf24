import { TurnFailure } from "../failure/turn-failure.js";
import type { Client } from "../ports/client.js";
import type { Billing } from "./billing.js";
import type { Delivery } from "./delivery.js";
import type { Turn } from "./turn.js";
import type { TurnEvent } from "./turn-event.js";

export const DEFAULT_MAX_SENDS = 8;
/** However often its request is changed, a turn is sent at most this many times `maxSends`. */
const MAX_SENDS_FACTOR = 4;

/** What a transport knows of an attempt. It reports each fact as soon as it has it. */
export interface AttemptFacts {
  transport?: string;
  socket?: "new" | "reused" | "adopted";
  /** The new connection had been opened ahead of need, and had lain unused. */
  wasSpare?: boolean;
  deflate?: boolean;
  body?: "delta" | "full";
  bodyBytes?: number;
  /** The client's fields that did not go up, because the account does not take them. */
  droppedFields?: readonly string[];
  /** The fingerprint of the credentials that were used. */
  credentials?: string;
  upstreamRequestId?: string;
  /** When it had its connection, and when the request had gone up. On the clock of `TurnRecord.now`. */
  connectedAt?: number;
  sentAt?: number;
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
  readonly startedAt: number;
  /** One after the other, so only the last can be running. `allAttempts` also has those of a hedge. */
  readonly attempts: Attempt[] = [];
  readonly delivery: Delivery = { uploadMs: 0, queuedMs: 0, reply: undefined };
  maxSends: number = DEFAULT_MAX_SENDS;
  /** On the clock of `now`. */
  deadline: number = Number.POSITIVE_INFINITY;
  lastFailure: TurnFailure | undefined;
  /** The client as it was when the turn was admitted, which may be newer than its socket. */
  client: Client | undefined;
  /** Time spent waiting: for a saturated process, its client's other turns, or an account that was full or rate-limited. */
  waitedMs = 0;
  /** Set during such a wait, so that `now() - waitingSince` is the total of all the turn's waits. */
  waitingSince: number | undefined;
  /** A client's control frame changed the upstream's context, so history cannot rebuild this conversation. */
  contextChanged = false;
  /** Why the turn's forks have failed. The turn and all its forks share the one list. */
  forkFailures: TurnFailure[] | undefined;
  readonly #clockAtStart: number;
  /** The record that keeps the commit: this one, unless it is a hedge's. */
  readonly #main: TurnRecord;
  #hedges: TurnRecord[] | undefined;
  #lastSent: Turn | undefined;
  #committed = false;
  #sends = 0;
  #sendsOfEarlierRequests = 0;

  /** With `main`, it is for a second line of attempts at the same turn, and shares its commit, clock and deadline. */
  constructor(main?: TurnRecord) {
    this.#main = main ?? this;
    this.startedAt = main?.startedAt ?? Date.now();
    this.#clockAtStart = main ? main.#clockAtStart : performance.now();
  }

  /** A record for a copy of the turn that may run beside it. The caller must show the output of only one of the two. */
  forHedge(maxSends: number): TurnRecord {
    const { client, deadline } = this;
    const hedge = Object.assign(new TurnRecord(this.#main), { client, deadline, maxSends });
    this.#main.#hedges = [...(this.#main.#hedges ?? []), hedge];
    return hedge;
  }

  /** Unix milliseconds, counted from `startedAt` on a monotonic clock, so a step of the wall clock changes no duration. */
  now(): number {
    return this.startedAt + Math.round(performance.now() - this.#clockAtStart);
  }

  /** Whether something has happened that a second send would repeat. */
  get committed(): boolean {
    return this.#main.#committed;
  }

  /** Tries so far. One that failed before it reached a transport counts too, or `retry()` could loop on it for ever. */
  get sends(): number {
    return this.#sends;
  }

  get canSend(): boolean {
    const allowed = Math.min(this.#sendsOfEarlierRequests + this.maxSends, MAX_SENDS_FACTOR * this.maxSends);
    return !this.committed && this.#sends < allowed && this.now() < this.deadline;
  }

  /** In the order in which they started. */
  get allAttempts(): readonly Attempt[] {
    if (!this.#hedges) return this.attempts;
    const all = [this, ...this.#hedges].flatMap(({ attempts }) => attempts);
    return all.sort((one, other) => one.startedAt - other.startedAt);
  }

  /** The turn as the latest attempt had it: with its account and its whole conversation. */
  get lastSent(): Turn | undefined {
    return this.#lastSent;
  }

  /** The terminal event of the attempt that answered, if one did. */
  get ending(): TurnEvent | undefined {
    return this.allAttempts.findLast(({ ending }) => ending)?.ending;
  }

  commit(): void {
    this.#main.#committed = true;
  }

  /** Counts a send and logs it. @throws TurnFailure while another attempt is running. */
  beginAttempt(accountId: string | undefined, turn?: Turn): Attempt {
    const last = this.attempts.at(-1);
    if (last && last.endedAt === undefined && !last.failure) throw sentTwice();
    const attempt: Attempt = { accountId, billing: turn?.billing, hedged: this.#main !== this, startedAt: this.now() };
    this.#lastSent = turn;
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

function sentTwice(): TurnFailure {
  const message =
    "A policy sent one turn twice at the same time. Send the second as next(forkTurn(turn)), or use hedge().";
  return new TurnFailure({ blame: "gateway", phase: "admission", message });
}
