import { type Client, generates, type Handler, refusal, type Tokens, type Turn, type TurnEvent } from "@turnpike/core";
import { type Observable, type Subscriber, tap } from "rxjs";
import type { Use } from "../usage/cost.js";
import { NO_TOKENS, serviceTierOf } from "../usage/count-tokens.js";
import { type Amounts, type BudgetLimit, type BudgetOptions, budgetLimits, currentPeriod, spent } from "./budgets.js";
import { checkKey } from "./check-key.js";
import { countRequest } from "./request-rate.js";
import type { Reservations, WaitingTurn } from "./reservations.js";
import { visibleInputOf } from "./turn-sizes.js";

const RETRY_AFTER_MS = 1000;
const NOTHING: Amounts = { tokens: 0, cost: 0 };
const FINAL_STATUSES: readonly unknown[] = ["completed", "incomplete", "failed", "cancelled"];

export interface AdmissionContext extends BudgetOptions {
  readonly currentClient: (client: Client) => Client | undefined;
  readonly reservations: Reservations;
  readonly queueMs: number;
  readonly estimateCost: (use: Use) => number;
}

/** A turn's client as it is now, with the budgets that bear on the turn. */
interface Checked {
  readonly client: Client;
  readonly limits: readonly BudgetLimit[];
  /** What the turn has to wait for, in words for the client. */
  readonly obstacle: string | undefined;
}

/** Admits one turn: checks it, queues it if needed, and keeps its reservation for as long as it runs. */
export class TurnAdmission implements WaitingTurn {
  readonly clientId: string;
  readonly #context: AdmissionContext;
  readonly #next: Handler;
  readonly #turn: Turn;
  readonly #subscriber: Subscriber<TurnEvent>;
  #stopWaiting: (() => void) | undefined;

  constructor(context: AdmissionContext, next: Handler, turn: Turn, subscriber: Subscriber<TurnEvent>) {
    this.clientId = turn.client.id;
    this.#context = context;
    this.#next = next;
    this.#turn = turn;
    this.#subscriber = subscriber;
  }

  /** @throws TurnFailure */
  begin(): void {
    const { call, forkOf } = this.#turn;
    const checked = this.#check();
    const { id, requestsPerMinute } = checked.client;
    // A client can always ask how much it has left.
    const isCounted = forkOf === undefined && call.kind !== "usage";
    if (requestsPerMinute !== undefined && isCounted) countRequest(this.#context.counters, id, requestsPerMinute);
    if (checked.obstacle === undefined) this.#start(checked);
    else this.#wait(checked.obstacle);
  }

  tryAgain(): boolean {
    try {
      const checked = this.#check();
      if (checked.obstacle !== undefined) return false;
      this.#stopWaiting?.();
      this.#start(checked);
    } catch (error) {
      this.#fail(error);
    }
    return true;
  }

  /** @throws TurnFailure if the turn is refused for a reason that waiting cannot fix. */
  #check(): Checked {
    const turn = this.#turn;
    const { currentClient, teams, reservations } = this.#context;
    const current = currentClient(turn.client);
    // A fork keeps the client that its policy gave it, whose accounts may have been narrowed.
    const client = current && turn.forkOf !== undefined ? turn.client : current;
    if (client) turn.record.client = client;
    checkKey(client, turn);
    if (!generates(turn.call)) return { client, limits: [], obstacle: undefined };
    const limits = budgetLimits(client, teams);
    let obstacle: string | undefined;
    for (const limit of limits) {
      const unread = reservations.unread.of(limit);
      const remaining = limit.limit - spent(this.#context, limit) - unread;
      if (remaining <= 0) throw usedUp(limit, remaining + unread > 0);
      if (!reservations.leaveRoom(limit, remaining)) obstacle = `Running turns may use up ${describe(limit)}`;
    }
    if (reservations.runningTurns(client.id) >= (client.maxConcurrent ?? Number.POSITIVE_INFINITY)) {
      obstacle = `This key may run ${client.maxConcurrent} ${client.maxConcurrent === 1 ? "turn" : "turns"} at once`;
    }
    // These never queue: a fork could deadlock behind its own parent, and a steered successor is running already.
    const mayWait = turn.forkOf === undefined && !turn.adopts;
    return { client, limits, obstacle: mayWait ? obstacle : undefined };
  }

  #start({ client, limits }: Checked): void {
    const turn = client === this.#turn.client ? this.#turn : { ...this.#turn, client };
    const hasLimits = limits.length > 0 || client.maxConcurrent !== undefined;
    if (hasLimits && generates(turn.call)) this.#reserve(turn, limits);
    const { responseId } = turn.call;
    if (responseId !== undefined) {
      this.#subscriber.add(() => sawEnding(turn) && this.#context.reservations.unread.remove(responseId));
    }
    const isBackground = limits.length > 0 && turn.request.isBackground;
    (isBackground ? this.#runInBackground(turn, limits) : this.#next(turn)).subscribe(this.#subscriber);
  }

  /** A background response runs on after its turn, so its expected output counts until someone reads its ending. */
  #runInBackground(turn: Turn, limits: readonly BudgetLimit[]): Observable<TurnEvent> {
    const { sizes, unread } = this.#context.reservations;
    const { output } = sizes.guess(turn, 0);
    const amounts = this.#amountsOf(turn, { ...NO_TOKENS, output, total: output }, limits);
    let responseId: string | undefined;
    this.#subscriber.add(() => responseId !== undefined && !sawEnding(turn) && unread.add(responseId, limits, amounts));
    return this.#next(turn).pipe(
      tap((event) => {
        responseId ??= event.responseId;
      }),
    );
  }

  #amountsOf({ request }: Turn, tokens: Tokens, limits: readonly BudgetLimit[]): Amounts {
    const use = { model: request.model, tokens, serviceTier: serviceTierOf(request) };
    const hasMoney = limits.some(({ unit }) => unit === "cost");
    return { tokens: tokens.total, cost: hasMoney ? this.#context.estimateCost(use) : 0 };
  }

  #reserve(turn: Turn, limits: readonly BudgetLimit[]): void {
    const { reservations } = this.#context;
    let amounts = NOTHING;
    if (limits.length > 0) {
      const visibleInput = visibleInputOf(turn);
      amounts = this.#amountsOf(turn, reservations.sizes.guess(turn, visibleInput), limits);
      this.#subscriber.add(() => reservations.sizes.learn(turn, visibleInput));
    }
    this.#subscriber.add(reservations.take(this.clientId, turn.forkOf === undefined ? 1 : 0, limits, amounts));
  }

  #wait(obstacle: string): void {
    const { record } = this.#turn;
    const { reservations, queueMs } = this.#context;
    const since = record.now() - record.waitedMs;
    record.waitingSince = since;
    const earlier = record.delivery.waits ?? [];
    record.delivery.waits = [...earlier, { cause: "limits" }];
    const leaveQueue = reservations.enqueue(this);
    const timer = setTimeout(() => this.#fail(waitedTooLong(obstacle)), queueMs);
    this.#stopWaiting = () => {
      this.#stopWaiting = undefined;
      leaveQueue();
      clearTimeout(timer);
      record.waitedMs = record.now() - since;
      record.waitingSince = undefined;
      record.delivery.waits = [...earlier, { cause: "limits", endedAt: record.now() }];
    };
    this.#subscriber.add(() => this.#stopWaiting?.());
  }

  #fail(error: unknown): void {
    this.#stopWaiting?.();
    this.#subscriber.error(error);
  }
}

function sawEnding({ record }: Turn): boolean {
  return FINAL_STATUSES.includes(record.ending?.response?.get("status"));
}

function describe({ spender, per }: BudgetLimit): string {
  return `the gateway's budget of ${spender.replace(":", " ")} for this ${per}`;
}

function usedUp(limit: BudgetLimit, isByUnreadOutput: boolean): Error {
  const resetsAt = currentPeriod(limit.per).endsAt;
  const until = new Date(resetsAt).toISOString();
  const advice = isByUnreadOutput
    ? "That includes an estimate for each background response whose ending has not been read. Read or cancel those."
    : "Ask the gateway's operator to raise it.";
  const message = `You have used up ${describe(limit)}, until ${until}. ${advice}`;
  return refusal(429, "usage_limit_reached", message).with({ resetsAt });
}

/** Clients retry this code, where they give up on a budget that is used up. */
function waitedTooLong(obstacle: string): Error {
  const message = `${obstacle}. Please try again in ${RETRY_AFTER_MS / 1000}s.`;
  return refusal(429, "rate_limit_exceeded", message).with({ retryAfterMs: RETRY_AFTER_MS });
}
