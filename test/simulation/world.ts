import { type Call, DEFAULT_TIMEOUTS, generates, type Timeouts, type TurnSummary } from "@turnpike/core";
import { Clock } from "./clock.js";
import type { FaultKind } from "./faults.js";
import type { AccountPlan, Schedule, SessionPlan, TurnPlan } from "./schedule.js";

export const TIMEOUTS: Timeouts = {
  ...DEFAULT_TIMEOUTS,
  keepaliveMs: 300,
  firstEventMs: 600,
  idleMs: 1000,
  queueMs: 2000,
};

export const USAGE = { input_tokens: 7, output_tokens: 3, total_tokens: 10 } as const;

/** An input or output item. Its `text` is all that the model takes from it. */
export interface SimItem {
  readonly type: string;
  readonly text: string;
  readonly id?: string | undefined;
  readonly encrypted_content?: string;
}

export interface SimAccount {
  readonly id: string;
  readonly plan: AccountPlan;
  disabled: boolean;
  removed: boolean;
  key: number;
  inFlight: number;
  /** Until when the upstream has asked that it be left alone: for a moment, or for longer than a turn waits. */
  limitedUntil: number;
  outUntil: number;
  /** A long rate limit is on one model alone. */
  readonly outUntilByModel: Map<string, number>;
}

/** One subscription to a transport. */
export interface Send {
  readonly account: SimAccount;
  readonly startedAt: number;
  readonly model: string;
  /** The same for the sends of one hedge. The turn's own line of sends has none. */
  readonly hedge: object | undefined;
  /** What the upstream or the route did to it. */
  fault: FaultKind | "deflateRefused" | "socketsRefused" | "httpRefused" | undefined;
  /** Whether it named a parent in place of the full input. */
  isDelta: boolean;
  isOpen: boolean;
  endedAt: number;
  /** Whether the upstream ended it with an answer, and so with its usage. */
  isAnswered: boolean;
  /** Whether its first event came late, and was waited for. */
  wasSlow?: boolean;
  lastEventType?: string;
  /** The items that it has finished. */
  readonly said: SimItem[];
}

/** A response that a client has had. */
export interface Answered {
  readonly id: string;
  readonly client: string;
  readonly accountId: string | undefined;
  readonly context: readonly SimItem[];
}

/** One turn, as the client and the upstream saw it. */
export interface SimTurn {
  readonly id: string;
  readonly plan: TurnPlan;
  readonly session: SessionPlan & { hadReasoningRejected: boolean };
  readonly call: Call;
  readonly startedAt: number;
  /** What the client means the model to see. */
  readonly context: readonly SimItem[];
  /** The response that it follows, fetches or deletes. */
  readonly parent: Answered | undefined;
  readonly sends: Send[];
  readonly rows: TurnSummary[];
  hasOutput: boolean;
  /** The index of the send that the client last got an event from. */
  shownSend?: number;
  wasInterrupted: boolean;
  /** Whether another client got an account that it was waiting for. */
  wasOvertaken?: boolean;
  outcome: TurnSummary["outcome"] | undefined;
  /** Subscriptions to its flow and its controls. */
  listeners: number;
}

/** The simulation's own record of a run. The checks read this, and never the pipeline's bookkeeping. */
export class World {
  readonly schedule: Schedule;
  readonly clock = new Clock();
  readonly accounts: readonly SimAccount[];
  readonly turns = new Map<string, SimTurn>();
  readonly sends: Send[] = [];
  readonly answered: Answered[] = [];
  /** The account that keeps each stored response. */
  readonly storedOn = new Map<string, string>();
  /** The first promise that was broken. */
  violation: string | undefined;

  constructor(schedule: Schedule) {
    this.schedule = schedule;
    this.accounts = schedule.accounts.map((plan, index) => ({
      id: "abc".charAt(index),
      plan,
      disabled: false,
      removed: false,
      key: 0,
      inFlight: 0,
      limitedUntil: 0,
      outUntil: 0,
      outUntilByModel: new Map(),
    }));
  }

  turn({ id }: { readonly id: string }): SimTurn {
    return this.turns.get(id) as SimTurn;
  }

  account({ id }: { readonly id: string }): SimAccount {
    return this.accounts.find((account) => account.id === id) as SimAccount;
  }

  lacksFile(account: SimAccount, { session: { fileOn }, call }: SimTurn): boolean {
    return fileOn !== undefined && generates(call) && account !== this.accounts[fileOn % this.accounts.length];
  }

  /** It only takes note, since the pipeline would catch an exception and might recover from it. */
  broke(promise: 1 | 2 | 3 | 4 | 5 | 6, turn: SimTurn | undefined, how: string): void {
    const sends = turn?.sends.map(({ account, fault }) => `${account.id}:${fault ?? "ok"}`).join(" ");
    this.violation ??= `Promise ${promise} is broken: ${how}.${turn ? ` Turn ${turn.id}, sends [${sends}].` : ""}`;
  }
}

/** What a rate limit on this turn is a limit of. */
export function limitedModel({ call, session }: SimTurn, model: string = session.model): string {
  return call.responseId === undefined ? model : call.kind;
}
