import { generates, type Policy, type RoutedTurn, relay, type TurnFailure } from "@turnpike/core";
import { Observable } from "rxjs";
import { ALWAYS_FREE, BAD_REQUESTS, TOO_MUCH_FOR_ACCOUNT } from "./faults.js";
import { limitedModel, type Send, type SimAccount, type SimTurn, TIMEOUTS, type World } from "./world.js";

/** The retries that the shared budget starts with. */
const RETRY_BURST = 20;
/** Backoff starts at 100 ms at most and doubles, so its 5 s last for at least six rounds after the first. */
const ROUNDS = 7;
/** An overload gets 1.5 s. */
const OVERLOADED_ROUNDS = 5;
/** How long after a rate limit the pool may still let turns through one by one. */
const PACED_MS = 10_000;
/** Twice what all the turns of a schedule have sends for. */
const MAX_SUBSCRIPTIONS = 256;

/**
 * Promise 3: a turn may fail only for a cause that the simulation's own record bears out, and wastes no send.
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
          const isFirstRound = new Set(visited).size === visited.length;
          const isFree = (other: SimAccount): boolean =>
            !visited.includes(other) &&
            !this.#isOut(other, turn) &&
            !this.#isBusy(other) &&
            !this.#hasLackedModel(other, turn);
          // A hedge and a fallback each make a round of their own.
          const hasOneLine = !this.#world.schedule.hedgeAfterMs;
          const mayWait = turn.sends.at(-1)?.fault === "briefLimit" && this.#mayBeTiedToAccount(turn);
          if (hasOneLine && !mayWait && isFirstRound && this.#world.accounts.some(isFree)) this.#owedAnother.add(turn);
          subscriber.error(failure);
        },
      });
    });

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
    if (failure.reason === "internal" || !this.#hasCause(judged, failure))
      this.#world.broke(3, turn, `it could have been served, and got "${failure.message}"`);
  }

  #hasCause(turn: SimTurn, { code }: TurnFailure): boolean {
    const { schedule, clock, accounts, turns } = this.#world;
    const { sends, parent, session } = turn;
    const fault = sends.at(-1)?.fault;
    const ageMs = clock.now - turn.startedAt;
    if (ageMs >= schedule.turnMs) return true;
    if (sends.length > 0 && !fault) return false;
    // A send is given back when the turn leaves its account, which a retry() on that account keeps it from doing.
    const counted = sends.filter((send) => schedule.userPolicy === "accountRetry" || !ALWAYS_FREE.includes(send.fault));
    const rounds = fault === "overloaded" ? OVERLOADED_ROUNDS : ROUNDS;
    if (turn.hasOutput || BAD_REQUESTS.includes(fault) || counted.length >= schedule.maxSends || sends.length >= rounds)
      return true;
    if (code === "response_not_found") return parent?.client !== session.client || !this.#world.storedOn.has(parent.id);
    if (code === "previous_response_not_found")
      return this.#mayBeForgotten(turn) || (parent !== undefined && parent.client !== session.client);
    if (fault === "rejectedReasoning" && this.#mayBeForgotten(turn)) return true;
    const faults = [...turns.values()].flatMap((other) => other.sends.filter((send) => send.fault));
    if (sends.length > 0 && faults.length > RETRY_BURST) return true;
    return accounts.every(
      (account) => this.#isOut(account, turn) || (ageMs >= TIMEOUTS.queueMs && this.#isBusy(account)),
    );
  }

  /** A fault that passes, or that a repair or the other transport gets round, does not put an account out. */
  #isOut(account: SimAccount, turn: SimTurn): boolean {
    if (!isEligible(account, turn) || account.outUntil > this.#world.clock.now) return true;
    if ((account.outUntilByModel.get(limitedModel(turn)) ?? 0) > this.#world.clock.now) return true;
    if (this.#world.lacksFile(account, turn)) return true;
    if ((this.#mayBeForgotten(turn) || !generates(turn.call)) && account.id !== turn.parent?.accountId) return true;
    return turn.sends.some(({ account: tried, fault }, index) => {
      const wasNeedless = turn.sends[index - 1]?.fault === "deflateRefused";
      return (
        tried === account &&
        (fault === "forbidden" ||
          fault === "noSuchModel" ||
          TOO_MUCH_FOR_ACCOUNT.includes(fault) ||
          (fault === "httpRefused" && !wasNeedless))
      );
    });
  }

  /** Once an account has refused a session's items, the session waits out the brief limits of the one that took them. */
  #mayBeTiedToAccount({ session }: SimTurn): boolean {
    return [...this.#world.turns.values()].some(
      (other) => other.session.client === session.client && other.session.hadReasoningRejected,
    );
  }

  /** Such an account is asked again only when no other is worth waiting for. */
  #hasLackedModel(account: SimAccount, { session }: SimTurn): boolean {
    return [...this.#world.turns.values()].some(
      (other) =>
        other.session.model === session.model &&
        other.sends.some((send) => send.account === account && send.fault === "noSuchModel"),
    );
  }

  #isBusy({ inFlight, limitedUntil, plan }: SimAccount): boolean {
    const { now } = this.#world.clock;
    return inFlight >= plan.maxConcurrent || now < limitedUntil + (inFlight > 0 ? PACED_MS : 0);
  }

  /** Whether history need not hold the parent, which leaves only the socket or account that made it. */
  #mayBeForgotten({ parent, session }: SimTurn): boolean {
    return (
      parent !== undefined &&
      (this.#world.schedule.historyBytes < 1_000_000 || (session.via === "http" && !session.store))
    );
  }
}

/** The turn with only the send that had output, or else without its hedges and as if it had asked only for `model`. */
function asAskedOf(turn: SimTurn, model: string | undefined): SimTurn {
  const isOwn = (send: Send): boolean => !send.hedge && (!model || !generates(turn.call) || send.model === model);
  const sends = turn.hasOutput ? turn.sends.filter((_, index) => index === turn.shownSend) : turn.sends.filter(isOwn);
  return { ...turn, sends, session: { ...turn.session, model: (model ?? turn.session.model) as "small" } };
}

function isEligible({ disabled, removed, plan }: SimAccount, { session, call }: SimTurn): boolean {
  const lacksModel = (plan.models as readonly string[] | undefined)?.includes(session.model) === false;
  return !disabled && !removed && !(lacksModel && generates(call));
}
