import type { TurnEvent } from "@turnpike/core";
import fc from "fast-check";
import { catchError, Observable, retry, tap, throwError } from "rxjs";
import { afterEach, describe, expect, it, vi } from "vitest";
import { BREAKS, SIGNALS } from "./faults.js";
import { schedules } from "./schedule.js";
import { search } from "./search.js";
import { simulate } from "./simulate.js";

/** By an operator's name: what to make of the policy that it returns, or of one with other options. */
const sabotage = vi.hoisted(() => new Map());
const withBreakable = vi.hoisted(() => (names) => async (importOriginal) => {
  const real = await importOriginal();
  const breakable =
    (name) =>
    (...options) => {
      const policy = real[name](...options);
      return sabotage.get(name)?.(policy, (changes) => real[name]({ ...options[0], ...changes })) ?? policy;
    };
  return { ...real, ...Object.fromEntries(names.split(" ").map((name) => [name, breakable(name)])) };
});

vi.mock(
  "@turnpike/policies",
  withBreakable("selectAccount negotiateDeflate recoverFirstFrame deadline expandHistory admit ownStoredResponses"),
);
// `attempt()` takes these from their own files.
vi.mock("../../packages/policies/src/attempt/completed-gate.js", withBreakable("completedGate"));
vi.mock("../../packages/policies/src/attempt/no-replay-after-output.js", withBreakable("noReplayAfterOutput"));
vi.mock("../../packages/policies/src/attempt/is-empty-item.js", withBreakable("isEmptyItem"));
vi.mock("../../packages/core/src/failure/classify.js", withBreakable("classifyEvent"));

afterEach(() => sabotage.clear());

describe("the default pipeline, simulated", () => {
  it("keeps its six promises through every kind of fault and ending", async () => {
    const { tally, failure } = await search({ seed: 1, count: 2000 });
    expect(failure).toBeUndefined();
    const covered = [
      ...[...BREAKS, ...Object.keys(SIGNALS)].map((fault) => `sends ${fault}`),
      ...["completed", "completed after a fault", "incomplete", "failed", "cancelled"].map(
        (ending) => `turns ${ending}`,
      ),
      ...["compact", "retrieve", "delete"].flatMap((call) => [`${call} calls completed`, `${call} calls failed`]),
      "turns over budget",
      "deltas of the client's own",
      "deltas made from a full input",
      "follow-ups rebuilt from history",
    ];
    expect(covered.filter((name) => !(tally[name] >= 10))).toEqual([]);
  });

  it("keeps them with hedging, a fallback model and redaction on", async () => {
    const { tally, failure } = await search({ seed: 4, count: 1000 });
    expect(failure).toBeUndefined();
    const covered = ["hedges that won", "hedges that lost", "answers from a fallback"];
    expect(covered.filter((name) => !(tally[name] >= 10))).toEqual([]);
  });

  it("plays a schedule the same way every time", async () => {
    const rowsOf = async (schedule) => [...(await simulate(schedule)).turns.values()].map(({ rows }) => rows);
    for (const schedule of fc.sample(schedules, { seed: 2, numRuns: 50 })) {
      expect(await rowsOf(schedule)).toEqual(await rowsOf(schedule));
    }
  });
});

const leftOut = () => (next) => next;
const changingTurn = (change) => (policy) => (next) => {
  const handler = policy(next);
  return (turn) => handler(change(turn));
};
const inside = (operator) => (policy) => (next) => policy((turn) => next(turn).pipe(operator));
const replaysAfterOutput = (policy) => (next) =>
  policy((turn) =>
    next(turn).pipe(retry({ count: 1, delay: (error) => (turn.record.committed ? [0] : throwError(() => error)) })),
  );
const asIfAboutNothing = (turn) => ({ ...turn, call: { ...turn.call, responseId: undefined } });
const unchecked = { isPinned: () => false, requestFor: (request) => request, inFull: () => undefined };
const vouchedFor = (turn) => ({ ...turn, continuation: turn.continuation ?? unchecked });
const misreads = (status, blame, reason) => (failure) =>
  failure.status === status && failure.reason !== "spent" ? failure.with({ blame, reason }) : failure;
const passesErrorsOn = (policy) => (next) => (turn) => {
  let ending: TurnEvent | undefined;
  const gated = policy(() =>
    next(turn).pipe(
      tap((event) => {
        ending = event;
      }),
    ),
  );
  return gated(turn).pipe(catchError((error) => (ending?.kind === "terminal" ? [ending] : throwError(() => error))));
};
const widensLimits = catchError((failure) => {
  throw failure.retryAfterMs > 10_000 ? failure.with({ reason: "spent" }) : failure;
});
const neverCancels = (events) =>
  new Observable((subscriber) => void events.pipe(tap(subscriber)).subscribe({ error() {} }));

describe("the simulation", () => {
  it.each([
    [
      "selectAccount",
      "forgets the accounts that have failed",
      3,
      changingTurn((turn) => ({ ...turn, failover: undefined })),
    ],
    ["selectAccount", "applies one model's rate limit to the whole account", 3, inside(widensLimits)],
    ["selectAccount", "does not pass a cancellation on", 5, inside(neverCancels)],
    ["negotiateDeflate", "never redials", 3, () => (next) => (turn) => next({ ...turn, offersDeflate: true })],
    ["recoverFirstFrame", "never tries again", 3, leftOut],
    ["completedGate", "takes any ending for success", 1, passesErrorsOn],
    ["noReplayAfterOutput", "replays after output", 2, replaysAfterOutput],
    ["deadline", "never expires", 1, (_policy, rebuild) => rebuild({ turnMs: 3_600_000 })],
    ["expandHistory", "passes follow-ups on as they came", 4, () => (next) => (turn) => next(vouchedFor(turn))],
    ["ownStoredResponses", "lets any client call any account", 4, changingTurn(asIfAboutNothing)],
    ["admit", "ignores budgets", 5, leftOut],
    [
      "classifyEvent",
      "takes a file on another account for the client's mistake",
      3,
      misreads(404, "client", "refused"),
    ],
    ["isEmptyItem", "takes an empty item for output", 6, () => false],
    ["classifyEvent", "blames the upstream for an unknown 4xx", 6, misreads(424, "upstream", "server_error")],
    [
      "classifyEvent",
      "takes a request that is too large for a rate limit",
      6,
      misreads(429, "account", "rate_limited"),
    ],
  ])("catches %s when it %s, as a breach of promise %i", async (name, _how, promise, breakIt) => {
    sabotage.set(name, breakIt);
    expect((await search({ seed: 1, count: 2000 })).failure?.violation).toContain(`Promise ${promise} is broken`);
  });

  it("shrinks a failure, and replays it from its seed and path", async () => {
    sabotage.set("recoverFirstFrame", leftOut);
    const { failure } = await search({ seed: 3, count: 100 });
    expect(JSON.parse(failure.schedule).sessions).toHaveLength(1);
    expect(await search({ seed: 3, count: 1, path: failure.path })).toEqual({ tally: {}, failure });
  });
});
