/**
 * Why a turn goes to an account, waits, backs off or stops. All of those rules are here.
 * `failure-costs.ts` says what each failure costs, `backoff.ts` how long a backoff is, and `final-failure.ts` how a stop is worded.
 */
import { type Account, type Attempt, type Failover, isRefusal, type Turn, type TurnFailure } from "@turnpike/core";
import type { Availability } from "../pool/availability.js";
import { choose, type SelectionStrategy } from "../pool/selection-strategy.js";
import { outageMs, retryAfterMsFor, startNextRound } from "./backoff.js";
import { costOf, othersMayAccept } from "./failure-costs.js";
import * as stop from "./final-failure.js";

/** A longer rate limit is answered with 429, so that the client can decide. */
const MAX_RATE_LIMIT_WAIT_MS = 10_000;
/** Such refusals cost no send, so this is what ends a turn that one account limits again and again. */
const MAX_LIMITS_FROM_ONE_ACCOUNT = 8;
/** One failure may be chance. After this many, the route's other accounts wait for the next round. */
const MAX_FAILURES_OF_ONE_ROUTE = 2;
const USABLE_IN_ORDER: readonly Availability["state"][] = ["ready", "resting", "cooling"];

/** The pool as one turn sees it, at this moment. */
export interface PoolView {
  /** Every account that the turn may use. */
  readonly accounts: readonly Availability[];
  /** The account that holds the turn's parent, or else its session's. */
  readonly homeId: string | undefined;
  readonly strategy: SelectionStrategy | undefined;
}

export type Step =
  | { readonly do: "send"; readonly account: Account }
  | { readonly do: "wait"; readonly accounts: readonly Availability[]; readonly atMostMs: number }
  | { readonly do: "back off"; readonly ms: number }
  | { readonly do: "stop"; readonly failure: TurnFailure };

/** Whether another try could end otherwise. If so, `nextStep` says whether there is one. */
export function isRecoverable(failure: TurnFailure, { record }: Turn, { movedFrom }: Failover): boolean {
  if (record.committed || failure.reason === "internal") return false;
  if (!isRefusal(failure)) return failure.accountId !== undefined || failure.phase !== "admission";
  // A policy's refusal stands, and `previous_response_not_found` makes the client send everything.
  if (failure.accountId === undefined || failure.phase === "admission" || failure.reason === "lost_parent")
    return false;
  // The gateway's own choice of account may be what got the request refused.
  return othersMayAccept(failure) || movedFrom !== undefined;
}

/** Decides for a turn that has no account. `queueLeftMs` is how much longer it may wait for one. */
export function nextStep(turn: Turn, pool: PoolView, queueLeftMs: number): Step {
  const { failover, hasFallback, record } = turn;
  const hopeful = stillHopeful(turn, pool);
  const giveUp = (): Step => ({ do: "stop", failure: finalFailure(turn, hopeful, pool.homeId, queueLeftMs) });
  if (failover?.failures.length && !record.canSend) return giveUp();

  const isWorthWaiting = (account: Availability): boolean =>
    queueLeftMs > 0 && (hasFallback ? account.state === "full" : isFreeSoon(account));
  const sendToBest = (accounts: readonly Availability[]): Step => ({ do: "send", account: best(turn, accounts, pool) });
  const waitFor = (accounts: readonly Availability[]): Step => {
    const longCooldowns = hopeful.map(({ cooldownMs }) => cooldownMs).filter((ms) => ms > MAX_RATE_LIMIT_WAIT_MS);
    return { do: "wait", accounts, atMostMs: Math.min(queueLeftMs, ...longCooldowns) };
  };
  const due = dueThisRound(hopeful, failover, pool);

  // 1. The account that has what the request needs, now or soon.
  const neededId = neededAccountId(turn, pool);
  const needed = due.filter(({ account }) => account.id === neededId);
  if (needed.some(isUsable)) return sendToBest(needed);
  if (needed.some(isWorthWaiting)) return waitFor(needed);

  // 2. Any other account that is free now, and else one that will be soon.
  const likely = due.filter(({ isLastResort }) => !isLastResort);
  if (likely.some(isUsable)) return sendToBest(likely.filter(isUsable));
  if (likely.some(isWorthWaiting)) return waitFor(likely.filter(isWorthWaiting));

  // 3. An account that will probably refuse, as it did when it was last asked.
  if (due.some(isUsable)) return sendToBest(due.filter(isUsable));
  if (due.some(isWorthWaiting)) return waitFor(due.filter(isWorthWaiting));

  // 4. Another round, for the accounts whose failure may pass.
  const again = hopeful.filter((account) => isUsable(account) || isWorthWaiting(account));
  const ms = failover && !hasFallback && again.length > 0 ? startNextRound(failover, outageMs(again, turn)) : undefined;
  return ms === undefined ? giveUp() : { do: "back off", ms };
}

/** A slow attempt may still answer, so it is abandoned only for a healthy account that the turn has not tried. */
export function hasBetterPlace(turn: Turn, current: Account, pool: PoolView): boolean {
  const { failover, record, request } = turn;
  if (!failover || !record.canSend || request.isBackground || current.id === neededAccountId(turn, pool)) return false;
  const tried = countByAccount(failover.failures);
  return stillHopeful(turn, pool).some(
    ({ account, state, isReachable }) =>
      (state === "ready" || state === "resting") && isReachable && account.id !== current.id && !tried.has(account.id),
  );
}

/** The id of the turn's first choice, if `account` is of another kind or host and so may refuse what that would take. */
export function movedFrom({ failover }: Turn, account: Account, pool: PoolView): string | undefined {
  const id = firstChoiceId(failover, pool);
  const first = pool.accounts.find((other) => other.account.id === id)?.account;
  if (!first || first === account) return undefined;
  const hostOf = ({ route }: Account): string => new URL(route.baseUrl).host;
  return first.kind === account.kind && hostOf(first) === hostOf(account) ? undefined : id;
}

/** What the client is told, by what would help it most: to come back, to wait for a limit, or to change the request. */
function finalFailure(
  turn: Turn,
  hopeful: readonly Availability[],
  homeId: string | undefined,
  queueLeftMs: number,
): TurnFailure {
  const failures = turn.failover?.failures ?? [];
  const refusals = failures.filter(isLasting);
  // An account that has the model says more about the request than one that lacks it.
  const refusal = refusals.findLast(({ reason }) => reason !== "model_unsupported") ?? refusals.at(-1);
  if (refusal && isAboutTheRequest(refusal)) return refusal;

  if (queueLeftMs <= 0 && hopeful.some(isFreeSoon)) return stop.busy(turn);
  const fault = failures.findLast(mayPass);
  const usable = hopeful.filter(({ state }) => USABLE_IN_ORDER.includes(state) || state === "full");
  if (fault && usable.length > 0) {
    const retryAfterMs = Math.max(fault.retryAfterMs ?? 0, retryAfterMsFor(outageMs(usable, turn)));
    const hasNoOtherPlace = turn.continuation?.isPinned() || (refusal && refusal.reason !== "forbidden");
    return stop.afterAttempts(
      fault.with({ retryAfterMs, reason: hasNoOtherPlace ? "unavailable" : fault.reason }),
      turn,
    );
  }

  // One account's refusal does not answer for another that is only limited, or for the one that the session lives on.
  const mayServeLater = ({ account, state }: Availability): boolean =>
    state === "rate_limited" ||
    (state === "spent" && refusal?.blame !== "client") ||
    (account.id === homeId && state !== "off");
  if (refusal && !hopeful.some(mayServeLater)) return stop.afterAttempts(refusal, turn);
  return stop.noAccount(turn, hopeful);
}

/** The accounts that have not refused this turn for good. */
function stillHopeful({ failover }: Turn, pool: PoolView): readonly Availability[] {
  if (!failover?.failures.length) return pool.accounts;
  const refusals = failover.failures.filter(isLasting);
  const refusedBy = new Set(refusals.map(({ accountId }) => accountId));
  // A request that was refused after a move goes back to where it would have gone, and nowhere else.
  const onlyId = refusals.some(isAboutTheRequest) ? firstChoiceId(failover, pool) : undefined;
  return pool.accounts.filter(({ account: { id } }) => !refusedBy.has(id) && (onlyId ?? id) === id);
}

/** Each account has one try in a round. One that named a limit has another when its cooldown ends. */
function dueThisRound(
  hopeful: readonly Availability[],
  failover: Failover | undefined,
  pool: PoolView,
): readonly Availability[] {
  if (!failover?.failures.length) return hopeful;
  const round = failover.failures.slice(failover.roundStart);
  const faults = countByAccount(round.filter((failure) => mayPass(failure) || failure.reason === "unauthorized"));
  const limits = countByAccount(round.filter((failure) => costOf(failure).retry === "after cooldown"));
  const routeFailures = countByAccount(round.filter(({ blame }) => blame === "route"));
  const failedRoutes = pool.accounts
    .filter(({ account }) => routeFailures.has(account.id))
    .map(({ account }) => account.route.key);
  return hopeful.filter(
    ({ account: { id, route } }) =>
      !faults.has(id) &&
      (limits.get(id) ?? 0) < MAX_LIMITS_FROM_ONE_ACCOUNT &&
      failedRoutes.filter((key) => key === route.key).length < MAX_FAILURES_OF_ONE_ROUTE,
  );
}

/** Untried accounts first, then the healthiest, then the session's home, and then as the strategy says. */
function best(turn: Turn, usable: readonly Availability[], { homeId, strategy }: PoolView): Account {
  const tried = countByAccount([...(turn.failover?.failures ?? []), ...turn.record.attempts.filter(wasCancelled)]);
  const rankOf = ({ account, state }: Availability): number =>
    (tried.has(account.id) ? USABLE_IN_ORDER.length : 0) + USABLE_IN_ORDER.indexOf(state);
  const bestRank = Math.min(...usable.map(rankOf));
  const candidates = usable.filter((account) => rankOf(account) === bestRank);
  // Once the session's own account has failed the turn, it is one among the others.
  const home = candidates.find(({ account: { id } }) => id === homeId && !tried.has(id));
  return (home ?? choose(candidates, turn, strategy)).account;
}

/** A policy gave up on it, as `timeout` does, so its account is a poor choice for the retry. */
export function wasCancelled({ endedAt, ending, failure }: Attempt): boolean {
  return endedAt !== undefined && !ending && !failure;
}

function isUsable({ state, isLastResort }: Availability): boolean {
  return USABLE_IN_ORDER.includes(state) || (isLastResort && (state === "disabled" || state === "spent"));
}

function isFreeSoon({ state, cooldownMs }: Availability): boolean {
  return state === "full" || (state === "rate_limited" && cooldownMs <= MAX_RATE_LIMIT_WAIT_MS);
}

/** The holder of a parent whose history is not at hand, the account that a policy names, or the one that a move left. */
function neededAccountId({ placement, continuation, failover }: Turn, pool: PoolView): string | undefined {
  if (continuation?.accountId !== undefined && !continuation.inFull()) return continuation.accountId;
  return placement?.waitFor ?? (failover?.failures.some(othersMayAccept) ? firstChoiceId(failover, pool) : undefined);
}

function firstChoiceId(failover: Failover | undefined, { homeId }: PoolView): string | undefined {
  return homeId ?? failover?.failures[0]?.accountId;
}

function mayPass(failure: TurnFailure): boolean {
  return costOf(failure).retry === "next round";
}

function isLasting(failure: TurnFailure): boolean {
  return costOf(failure).retry === "never";
}

function isAboutTheRequest(failure: TurnFailure): boolean {
  return failure.blame === "client" && !othersMayAccept(failure);
}

function countByAccount(failures: readonly Pick<TurnFailure, "accountId">[]): Map<string | undefined, number> {
  const counts = new Map<string | undefined, number>();
  for (const { accountId } of failures) counts.set(accountId, (counts.get(accountId) ?? 0) + 1);
  return counts;
}
