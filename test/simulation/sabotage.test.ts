import { FairQueue, PendingInputs, type TurnEvent } from "@turnpike/core";
import { catchError, Observable, retry, tap, throwError } from "rxjs";
import { afterEach, describe, expect, it, vi } from "vitest";
import { Reservations } from "../../packages/policies/src/admission/reservations.js";
import { WaitingLines } from "../../packages/policies/src/pool/waiting-lines.js";
import { LateAnswers } from "../../packages/transport-ws/src/late-answers.js";
import { PendingSteering } from "../../packages/transport-ws/src/pending-steering.js";
import { search } from "./search.js";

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
  withBreakable(
    "selectAccount negotiateDeflate recoverFirstFrame deadline expandHistory admit ownStoredResponses repair",
  ),
);
// `attempt()` takes these from their own files.
vi.mock("../../packages/policies/src/attempt/completed-gate.js", withBreakable("completedGate"));
vi.mock("../../packages/policies/src/attempt/no-replay-after-output.js", withBreakable("noReplayAfterOutput"));
vi.mock("../../packages/policies/src/attempt/is-empty-item.js", withBreakable("isEmptyItem"));
vi.mock("../../packages/core/src/failure/classify.js", withBreakable("classifyEvent"));
vi.mock("../../packages/policies/src/attempt/fail-on-silence.js", withBreakable("failOnSilence"));
vi.mock("../../packages/policies/src/recovery/failure-costs.js", withBreakable("costOf"));
vi.mock("../../packages/endpoints/src/socket/frames.js", withBreakable("laneStamp"));

afterEach(() => {
  sabotage.clear();
  vi.restoreAllMocks();
});

const firstViolation = async (kind) =>
  (await search({ kind, seed: 1, count: 2000, shrinks: false })).failure?.violation;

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
    [
      "failOnSilence",
      "abandons a slow answer with nowhere to go",
      6,
      changingTurn((turn) => ({ ...turn, canMove: undefined })),
    ],
    ["costOf", "counts an account's refusal as a send", 3, (cost) => ({ ...cost, isFree: undefined })],
    ["repair", "neither renews a token nor mends a request", 3, leftOut],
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
    // A turn that is lost breaks promise 3, or 6 if the schedule happens to have an account that has never failed.
    const promises = promise === 3 ? "[36]" : promise;
    expect(await firstViolation("plain")).toMatch(new RegExp(`Promise ${promises} is broken`));
  });

  it.each([
    ["clients that wait do not take turns", "crowds", FairQueue, "rotate", "twice while it waited"],
    ["a freed slot wakes no one", "crowds", WaitingLines, "wake", "had a free slot"],
    ["a late refusal reaches the next turn", "sockets", LateAnswers, "take", "the refusal of a control frame ended"],
    [
      "a steer's refusal ends its response",
      "sockets",
      PendingInputs,
      "asRefusal",
      "the refusal of a control frame ended",
    ],
    ["a lane waits for a refusal that was dropped", "sockets", PendingSteering, "onLateAnswer", "Promise 1 is broken"],
  ])("catches it when %s", async (_how, kind, { prototype }, method, words) => {
    vi.spyOn(prototype, method).mockReturnValue(undefined);
    expect(await firstViolation(kind)).toContain(words);
  });

  it("catches it when unused input is not handed back", async () => {
    vi.spyOn(PendingInputs.prototype, "handBack").mockReturnValue([]);
    expect(await firstViolation("sockets")).toContain("neither used nor handed back");
  });

  it("catches it when events do not name their lane", async () => {
    sabotage.set("laneStamp", () => Buffer.from("}"));
    expect(await firstViolation("sockets")).toContain("Promise 4 is broken");
  });

  it("catches it when one reservation in ten is never released", async () => {
    const { take } = Reservations.prototype;
    let taken = 0;
    vi.spyOn(Reservations.prototype, "take").mockImplementation(function (...reserved) {
      const release = take.apply(this, reserved);
      return ++taken % 10 === 0 ? () => {} : release;
    });
    expect(await firstViolation("plain")).toMatch(/a reservation (was not settled|that no running turn held)/);
  });

  it("shrinks a failure, and replays it from its seed and path", async () => {
    sabotage.set("recoverFirstFrame", leftOut);
    const { failure } = await search({ kind: "plain", seed: 3, count: 100 });
    expect(JSON.parse(failure.schedule).sessions).toHaveLength(1);
    expect(await search({ kind: "plain", seed: 3, count: 1, path: failure.path })).toEqual({ tally: {}, failure });
  });
});
