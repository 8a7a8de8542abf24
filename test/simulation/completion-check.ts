import { generates, type Policy, type RoutedTurn, relay, type TurnFailure } from "@turnpike/core";
import { Observable } from "rxjs";
import {
  hasLackedModel,
  isBusy,
  isEligible,
  isOut,
  isSound,
  mayBeForgotten,
  mayBeTiedToAccount,
} from "./account-facts.js";
import { ALWAYS_FREE, BAD_REQUESTS } from "./faults.js";
import { type Send, type SimAccount, type SimTurn, TIMEOUTS, type World } from "./world.js";

/** The retries that the shared budget starts with. */
const RETRY_BURST = 20;
/** Backoff starts at 100 ms at most and doubles, so its 5 s last for at least six rounds after the first. */
const ROUNDS = 7;
/** An overload gets 1.5 s. */
const OVERLOADED_ROUNDS = 5;
/** Twice what all the turns of a schedule have sends for. */
const MAX_SUBSCRIPTIONS = 256;

/**
 * Promise 3: a turn may fail only for a cause that the simulation's own record bears out, and wastes no send.
 * Where an account that has never failed would have served it, that breaks promise 6, which allows fewer causes.
 * It watches from two ordinary user policies, which pass everything on.
 */
export class CompletionCheck {
  readonly #world: World;
  readonly #judged = new Set<SimTurn>();
  readonly #visited = new Map<SimTurn, SimAccount[]>();
  /** Turns that have just failed on one account while another that they have not tried was free. */
  readonly #owedAnother = new Set<SimTurn>();
  #subscriptions = 0;

  constructor(world: World) {
    this.#world = world;
  }

  /** Stands inside the user's own retry, and judges the first time that the pipeline gives a turn up. */
  readonly forEachTurn: Policy = (next) => (turn) =>
    new Observable((subscriber) => {
      // A spin takes no virtual time, so no deadline would stop it.
      if (++this.#subscriptions > MAX_SUBSCRIPTIONS) return this.#world.broke(1, this.#world.turn(turn), "it spins");
      relay(next, turn, subscriber, {
        next: (event) => {
          if (event.failure) this.#judge(this.#world.turn(turn), event.failure);
          subscriber.next(event);
        },
        error: (failure) => {
          this.#judge(this.#world.turn(turn), failure);
          subscriber.error(failure);
        },
      });
    });

  readonly forEachAccount: Policy<RoutedTurn> = (next) => (routed) =>
    new Observable((subscriber) => {
      const turn = this.#world.turn(routed);
      const account = this.#world.account(routed.account);
      const visited = this.#enter(turn, account, routed.request.model || turn.session.model);
      let slots = 1;
      const leave = (): void => {
        account.inFlight -= slots;
        slots = 0;
      };
      subscriber.add(leave);
      relay(next, routed, subscriber, {
        next: (event) => {
          if (event.kind === "terminal") leave();
          subscriber.next(event);
        },
        error: (failure) => {
          leave();
          this.#checkPatience(turn, account, failure);
          const isFirstRound = new Set(visited).size === visited.length;
          const isFree = (other: SimAccount): boolean =>
            !visited.includes(other) &&
            !isOut(this.#world, other, turn) &&
            !isBusy(this.#world, other) &&
            !hasLackedModel(this.#world, other, turn);
          // A hedge and a fallback each make a round of their own.
          const hasOneLine = !this.#world.schedule.hedgeAfterMs;
          const mayWait =
            turn.sends.some(({ fault }) => fault === "briefLimit") && mayBeTiedToAccount(this.#world, turn);
          if (hasOneLine && !mayWait && isFirstRound && this.#world.accounts.some(isFree)) this.#owedAnother.add(turn);
          subscriber.error(failure);
        },
      });
    });

  #checkPatience(turn: SimTurn, account: SimAccount, { reason }: TurnFailure): void {
    const isAlone = this.#world.accounts.every((other) => other === account || other.disabled || other.removed);
    const wasSlow = turn.sends.findLast((send) => send.account === account)?.fault === "slow";
    if (wasSlow && isAlone && reason === "timeout" && this.#world.schedule.operations.length === 0)
      this.#world.broke(6, turn, "a slow answer was abandoned, with nowhere better to go");
  }

  #enter(turn: SimTurn, account: SimAccount, model: string): SimAccount[] {
    const visited = this.#visited.get(turn) ?? [];
    if (this.#owedAnother.delete(turn) && visited.includes(account) && !this.#judged.has(turn))
      this.#world.broke(3, turn, "it went back to an account that had failed it, while an untried one was free");
    if (!isEligible(account, asAskedOf(turn, model)))
      this.#world.broke(3, turn, `it went to ${account.id}, which is not eligible`);
    if (++account.inFlight > account.plan.maxConcurrent) this.#world.broke(5, turn, `${account.id} is over its slots`);
    this.#visited.set(turn, visited);
    visited.push(account);
    return visited;
  }

  #judge(turn: SimTurn, failure: TurnFailure): void {
    if (this.#judged.has(turn)) return;
    this.#judged.add(turn);
    // The last model is the one that gets the turn's whole patience.
    const hasFallenBack = this.#world.schedule.hedgeAfterMs && failure.blame !== "client" && generates(turn.call);
    const judged = asAskedOf(turn, hasFallenBack && !turn.hasOutput ? "small" : undefined);
    const direct = this.#world.accounts.find(
      (account) => isSound(this.#world, account, judged) && !isBusy(this.#world, account),
    );
    if (direct && !this.#isForbidden(judged, failure))
      this.#world.broke(6, turn, `${direct.id} would have served it directly, and it got "${failure.message}"`);
    if (failure.reason === "internal" || !(this.#isForbidden(judged, failure) || this.#hadNoAccount(judged)))
      this.#world.broke(3, turn, `it could have been served, and got "${failure.message}"`);
  }

  /** Whether a stated limit, the request itself or the ban on replays stands in the way, whatever the accounts. */
  #isForbidden(turn: SimTurn, { code }: TurnFailure): boolean {
    const { schedule, clock } = this.#world;
    const { sends, parent, session } = turn;
    const fault = sends.at(-1)?.fault;
    if (clock.now - turn.startedAt >= schedule.turnMs) return true;
    if (sends.length > 0 && !fault) return false;
    // A send is given back when the turn leaves its account, which a retry() on that account keeps it from doing.
    const counted = sends.filter((send) => schedule.userPolicy === "accountRetry" || !ALWAYS_FREE.includes(send.fault));
    if (turn.hasOutput || BAD_REQUESTS.includes(fault) || counted.length >= schedule.maxSends) return true;
    if (code === "response_not_found") return parent?.client !== session.client || !this.#world.storedOn.has(parent.id);
    if (code === "previous_response_not_found")
      return mayBeForgotten(this.#world, turn) || (parent !== undefined && parent.client !== session.client);
    if (fault === "rejectedReasoning" && mayBeForgotten(this.#world, turn)) return true;
    return sends.length > 0 && this.#world.sends.filter((send) => send.fault).length > RETRY_BURST;
  }

  #hadNoAccount(turn: SimTurn): boolean {
    const world = this.#world;
    const { sends, startedAt } = turn;
    const fault = sends.at(-1)?.fault;
    if (sends.length > 0 && !fault) return false;
    if (sends.length >= (fault === "overloaded" ? OVERLOADED_ROUNDS : ROUNDS)) return true;
    const hasWaitedInFull = world.clock.now - startedAt >= TIMEOUTS.queueMs;
    return world.accounts.every(
      (account) => isOut(world, account, turn) || (hasWaitedInFull && isBusy(world, account)),
    );
  }
}

/** The turn with only the send that had output, or else without its hedges and as if it had asked only for `model`. */
function asAskedOf(turn: SimTurn, model: string | undefined): SimTurn {
  const isOwn = (send: Send): boolean => !send.hedge && (!model || !generates(turn.call) || send.model === model);
  const sends = turn.hasOutput ? turn.sends.filter((_, index) => index === turn.shownSend) : turn.sends.filter(isOwn);
  return { ...turn, sends, session: { ...turn.session, model: (model ?? turn.session.model) as "small" } };
}
