import { FairQueue, type Stores } from "@turnpike/core";
import type { Amounts, BudgetLimit } from "./budgets.js";
import { ReservedAmounts } from "./reserved-amounts.js";
import { TurnSizes } from "./turn-sizes.js";
import { UnreadOutput } from "./unread-output.js";

/** No event tells of room that another replica, a reload or midnight has made. */
const RECHECK_MS = 100;

/** A turn that waits for its client's or team's other turns. */
export interface WaitingTurn {
  readonly clientId: string;
  /** Starts or refuses the turn, which takes it out of the queue, or returns false if it must wait on. */
  tryAgain(): boolean;
}

/**
 * What the running turns of clients with limits hold: a place under `maxConcurrent`, and an estimate under each budget.
 * Keep one across reloads. With `stores`, the estimates of other replicas count too.
 */
export class Reservations {
  readonly sizes: TurnSizes = new TurnSizes();
  readonly unread: UnreadOutput;
  readonly #amounts: ReservedAmounts;
  readonly #running = new Map<string, number>();
  readonly #waiting = new FairQueue<WaitingTurn>();
  #recheck: NodeJS.Timeout | undefined;

  constructor(stores?: Pick<Stores, "map">) {
    this.#amounts = new ReservedAmounts(stores);
    this.unread = new UnreadOutput(stores);
  }

  runningTurns(clientId: string): number {
    return this.#running.get(clientId) ?? 0;
  }

  reserved({ spender, unit }: BudgetLimit): number {
    const { here, elsewhere } = this.#amounts.of(spender, unit);
    return here + elsewhere;
  }

  /** Whether the running turns are expected to leave some of `remaining`. With none running, they always do. */
  leaveRoom({ spender, unit }: BudgetLimit, remaining: number): boolean {
    const { here, elsewhere, replicas } = this.#amounts.of(spender, unit);
    // A burst can reach all replicas before any has heard from another, so each keeps to its share too.
    return Math.max(here + elsewhere, here * replicas) < remaining;
  }

  /** Returns the function that gives it all back. `slots` is 0 for a turn that is outside `maxConcurrent`. */
  take(clientId: string, slots: 0 | 1, limits: readonly BudgetLimit[], amounts: Amounts): () => void {
    const spenders = new Set(limits.map(({ spender }) => spender));
    const change = (sign: 1 | -1): void => {
      const running = this.runningTurns(clientId) + sign * slots;
      if (running > 0) this.#running.set(clientId, running);
      else this.#running.delete(clientId);
      for (const spender of spenders) this.#amounts.change(spender, amounts, sign);
    };
    change(1);
    return () => {
      change(-1);
      // The turn's real use is charged later in this tick, and must be counted before another turn is let in.
      if (this.#waiting.size > 0) queueMicrotask(this.#wake);
    };
  }

  /** Returns the function that takes the turn out of the queue. */
  enqueue(turn: WaitingTurn): () => void {
    this.#waiting.add(turn.clientId, turn);
    this.#recheck ??= setInterval(this.#wake, RECHECK_MS);
    return () => {
      this.#waiting.delete(turn.clientId, turn);
      if (this.#waiting.size > 0) return;
      clearInterval(this.#recheck);
      this.#recheck = undefined;
    };
  }

  close(): void {
    this.#amounts.close();
  }

  /** Tries each client's oldest turn in rotation, until a whole round has moved none. */
  readonly #wake = (): void => {
    let firstBlocked: WaitingTurn | undefined;
    for (let turn = this.#waiting.peek(); turn && turn !== firstBlocked; turn = this.#waiting.peek()) {
      firstBlocked = turn.tryAgain() ? undefined : (firstBlocked ?? turn);
      this.#waiting.rotate(turn.clientId);
    }
  };
}
