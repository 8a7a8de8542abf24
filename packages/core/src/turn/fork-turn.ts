import { defer, map, of, tap } from "rxjs";
import { renderFailure } from "../failure/render.js";
import { asFailure } from "../failure/turn-failure.js";
import { sessionOf } from "./session.js";
import { createTurn, type Handler, type Policy, type Turn } from "./turn.js";

/** Each fork has sends of its own, so without this bound `retry()` around a fork would never stop. */
const MAX_FAILED_FORKS = 32;

/**
 * A second, independent turn of the same client, with its own id, sends, commit, deadline and usage row. Use one for
 * each send that runs beside the turn or before it, as a mirror or a judge does. It gets none of the client's later
 * frames, does not wait for a slow client, and has a session and a socket of its own.
 *
 * @example next({ ...forkTurn(turn), request: turn.request.with({ model: "small" }) })
 */
export function forkTurn<T extends Turn>(turn: T): T {
  const { id, record, flow, controls } = createTurn({ request: turn.request, client: turn.client });
  turn.record.forkFailures ??= [];
  record.forkFailures = turn.record.forkFailures;
  return {
    ...turn,
    id,
    record,
    flow,
    controls,
    session: `fork of ${sessionOf(turn)}`,
    sessionKey: undefined,
    lane: "fork",
    continuation: turn.continuation?.inFull() ?? turn.continuation,
    adopts: undefined,
    billing: undefined,
    forkOf: turn.id,
    isNewFork: true,
  };
}

/**
 * Makes a policy run for the forks that are made inside it too, which would otherwise start further down the chain.
 * `observe`, `admit` and `deadline` do this.
 */
export function coverForks<T extends Turn = Turn>(policy: Policy<T>): Policy<T> {
  const covering: Policy<T> = (next) =>
    policy((turn) => next({ ...turn, forkPolicies: [...turn.forkPolicies, covering as unknown as Policy] }));
  return covering;
}

/**
 * Sends a new fork through the policies that cover forks, and then on to `next`. Once too many of the turn's forks have
 * failed, it gives the last failure as a terminal event instead, which `retry()` does not act on.
 */
export function startFork<T extends Turn>(next: Handler<T>, fork: T): ReturnType<Handler> {
  const handler = fork.forkPolicies.reduceRight((inner, policy) => policy(inner), next as Handler);
  const facts = { borrowedBy: fork.forkOf };
  const failures = fork.record.forkFailures ?? [];
  return defer(() =>
    failures.length < MAX_FAILED_FORKS
      ? handler({ ...fork, isNewFork: false, forkPolicies: [] })
      : of(renderFailure(asFailure(failures.at(-1))).frame()),
  ).pipe(
    tap({ error: (error) => failures.push(asFailure(error)) }),
    map((event) => (event.kind === "preamble" || event.kind === "terminal" ? event.withFacts(facts) : event)),
  );
}
