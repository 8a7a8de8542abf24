import type { OperatorFunction } from "rxjs";
import { withParts } from "./chain-parts.js";
import { guardResend } from "./guard-resend.js";
import type { AnyTurnPolicy, Handler, Policy, RoutedTurn, Turn } from "./turn.js";
import type { TurnEvent } from "./turn-event.js";

type P<In, Out> = Policy<In, Out>;

/**
 * Chains policies, outermost first. Each must take the turn that the one before hands on,
 * so a chain in an impossible order does not compile. For more than seven, nest calls.
 *
 * @example const handler = compose(recoverFirstFrame(), selectAccount(pool), noReplayAfterOutput())(transport);
 */
export function compose<T = Turn>(...policies: readonly AnyTurnPolicy<NoInfer<T>>[]): AnyTurnPolicy<T>;
export function compose<A, B, C>(a: P<A, B>, b: P<B, C>): P<A, C>;
export function compose<A, B, C, D>(a: P<A, B>, b: P<B, C>, c: P<C, D>): P<A, D>;
export function compose<A, B, C, D, E>(a: P<A, B>, b: P<B, C>, c: P<C, D>, d: P<D, E>): P<A, E>;
// biome-ignore format: one line an overload
export function compose<A, B, C, D, E, F>(a: P<A, B>, b: P<B, C>, c: P<C, D>, d: P<D, E>, e: P<E, F>): P<A, F>;
// biome-ignore format: one line an overload
export function compose<A, B, C, D, E, F, G>(a: P<A, B>, b: P<B, C>, c: P<C, D>, d: P<D, E>, e: P<E, F>, f: P<F, G>): P<A, G>;
// biome-ignore format: one line an overload
export function compose<A, B, C, D, E, F, G, H>(a: P<A, B>, b: P<B, C>, c: P<C, D>, d: P<D, E>, e: P<E, F>, f: P<F, G>, g: P<G, H>): P<A, H>;
export function compose<T>(...policies: readonly Policy<T>[]): Policy<T>;
export function compose(...policies: readonly Policy<RoutedTurn>[]): Policy<RoutedTurn>;
export function compose(...policies: readonly unknown[]): unknown {
  return (handler: Handler) =>
    (policies as readonly Policy[]).reduceRight((next, policy) => withParts(policy(next), next), handler);
}

/**
 * Makes a policy of any RxJS operator over a turn's events. One that subscribes again, such as `retry()`, is safe.
 *
 * @example const countOutput = fromOperator(tap((event) => event.kind === "output" && counter.inc()));
 */
export function fromOperator<T extends Turn = Turn>(
  operator: OperatorFunction<TurnEvent, TurnEvent>,
): AnyTurnPolicy<T> {
  return forAnyTurn((next) => {
    const guarded = guardResend(next);
    return (turn) => operator(guarded(turn));
  });
}

/** Types a policy that hands on the turn it got, or a spread copy of it, so that it fits anywhere in a chain. */
export function forAnyTurn<T = Turn>(policy: Policy): AnyTurnPolicy<T> {
  return policy as AnyTurnPolicy<T>;
}
