import fc from "fast-check";
import { type Drawn, oneOf, record, sometimes } from "./draw.js";
import { BREAKS, type Fault, type FaultKind, SIGNALS } from "./faults.js";

/** Few values, close to the timeouts and to each other's sums, so that things often happen at the same instant. */
const delayMs = oneOf(0, 1, 5, 10, 20, 50, 100, 300, 600, 1200);

/** These come more often, since a pool that is soon spent tests little. */
const SURVIVABLE: readonly FaultKind[] = ["reset", "serverError", "briefLimit", "lostParent", "rejectedReasoning"];

const fault = record<Fault>({
  kind: oneOf<FaultKind[]>(...SURVIVABLE, ...SURVIVABLE, ...BREAKS, ...(Object.keys(SIGNALS) as FaultKind[])),
  at: oneOf(3, 3, 3, 0, 1, 2, 2, 4, 5, 6, 7, 99),
  asResponse: fc.boolean(),
});

const turn = record({
  /** After the session's last turn. -1 is within the delivery of its terminal event. */
  gapMs: oneOf(0, -1, 10, 500),
  /** `edit` changes an earlier item, `fork` goes back a response, and `steal` names another client's. */
  move: oneOf("next", "next", "next", "next", "prewarm", "edit", "fork", "steal"),
  /** All but a create are about the response that the turn would follow, and need one. */
  call: sometimes(oneOf("compact", "retrieve", "delete"), 5),
  answer: oneOf(
    "text",
    "reasoning",
    "emptyTerminalOutput",
    "incomplete",
    "longPreamble",
    "emptyItemFirst",
    "text",
    "reasoning",
  ),
  /** Between the steps of a send. */
  paceMs: oneOf(0, 0, 5, 5, 50, 200),
  /** One for each send, in order. */
  faults: sometimes(fc.array(fault, { minLength: 1, maxLength: 3 }), 2),
  act: sometimes(
    record({
      kind: oneOf("cancel", "pause", "interrupt", "ignoredInterrupt"),
      /** Counted from this event, or from the start at 0. A delay of 0 is within the event's delivery. */
      afterEvents: oneOf(0, 0, 1, 2, 3, 4),
      delayMs,
      pauseMs: oneOf(10, 700, 2500),
    }),
    3,
  ),
});

const session = record({
  client: oneOf("laptop", "server"),
  via: oneOf("websocket", "http"),
  sends: oneOf("followUps", "everything"),
  store: fc.boolean(),
  /** Sessions share names, within and across clients. */
  name: oneOf(undefined, "one", "two"),
  model: oneOf("small", "small", "large"),
  /** Its requests name a file that only this account has. */
  fileOn: sometimes(fc.nat(2), 5),
  startMs: delayMs,
  turns: fc.array(turn, { minLength: 1, maxLength: 4 }),
});

const account = record({
  priority: oneOf(0, 1),
  transport: oneOf("auto", "websocket", "sse"),
  maxConcurrent: oneOf(64, 1, 2),
  stores: fc.boolean(),
  models: oneOf(undefined, undefined, undefined, ["small"]),
  /** Accounts with the same kind of route share one. `plainSockets` refuses both deflate and HTTP. */
  route: oneOf("open", "open", "open", "open", "open", "noDeflate", "noSockets", "plainSockets"),
  /** Meets every send that has no fault of its own. */
  chronic: sometimes(fault, 8),
});

const operation = record({
  atMs: delayMs,
  /** The first three are reloads. `killSockets` leaves the idle ones dead, unknown to the gateway. */
  kind: oneOf("toggleAccount", "removeAccount", "rotateKey", "killSockets"),
  account: fc.nat(2),
});

/** All that happens in one run. Nothing else decides it. */
export const schedules = record({
  seed: fc.nat(),
  maxSends: oneOf(8, 8, 8, 8, 8, 4, 2, 1),
  turnMs: oneOf(20_000, 20_000, 20_000, 1200),
  historyBytes: oneOf(1_000_000, 1_000_000, 0, 2500, 5000),
  /** Each client's tokens for the day. An answer costs 10. */
  budget: sometimes(oneOf(10, 25, 60), 5),
  /** Of the owner store, and of renewing a token. */
  storeMs: oneOf(0, 10),
  userPolicy: oneOf("none", "none", "none", "retry", "bareRetry", "delayedRetry", "accountRetry"),
  accounts: fc.array(account, { minLength: 1, maxLength: 3 }),
  sessions: fc.array(session, { minLength: 1, maxLength: 4 }),
  operations: fc.array(operation, { maxLength: 2 }),
});

/** The same with `hedge`, `fallBackToModel` (from `large` to `small`) and `redactOutput` on. */
export const schedulesWithOperators = fc
  .tuple(schedules, oneOf(15, 100, 400))
  .map(([schedule, hedgeAfterMs]): Schedule => ({ ...schedule, hedgeAfterMs }));

/** One client sends a burst of turns to accounts with few slots, beside the schedule's own sessions. */
export const crowdedSchedules = fc
  .tuple(schedules, fc.array(turn, { minLength: 4, maxLength: 10 }), oneOf(1, 2))
  .map(([schedule, burst, maxConcurrent]): Schedule => {
    const first = schedule.sessions[0] as SessionPlan;
    const heavy = { ...first, client: first.client === "laptop" ? "server" : "laptop", fileOn: undefined } as const;
    return {
      ...schedule,
      accounts: schedule.accounts.map((plan) => ({ ...plan, maxConcurrent })),
      sessions: [...burst.map((plan) => ({ ...heavy, turns: [{ ...plan, faults: undefined }] })), ...schedule.sessions],
    };
  });

export type Schedule = Drawn<typeof schedules> & { readonly hedgeAfterMs?: number };
export type AccountPlan = Drawn<typeof account>;
export type SessionPlan = Drawn<typeof session>;
export type TurnPlan = Drawn<typeof turn>;
export type Operation = Drawn<typeof operation>;
