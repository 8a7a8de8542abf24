import {
  type Attempt,
  type Call,
  DEFAULT_TIMEOUTS,
  generates,
  guardResend,
  type Handler,
  hasConversation,
  isHeartbeat,
  type Policy,
  type RoutedTurn,
  relay,
  type Turn,
  type TurnEvent,
  TurnFailure,
  type TurnRecord,
} from "@turnpike/core";
import { Observable, type Subscriber } from "rxjs";
import { isEmptyItem } from "./is-empty-item.js";

const MAX_HELD_EVENTS = 16;

export interface NoReplayOptions {
  /** How long the preamble may be held. Default: 15 s, the keepalive time. */
  readonly holdMs?: number;
}

/**
 * Makes one attempt safe to replace until it has output, and impossible to repeat after that.
 *
 * It holds back the preamble, headers, out-of-band events and empty reasoning or message items until real output or a
 * terminal event, so the client never sees an attempt that failed early. After 16 events or `holdMs` it passes them on,
 * so that the client can be kept alive. That commits the turn only if an item is among them. If none is, a replay
 * shows a second `response.created`.
 *
 * Place it around each transport, inside every policy that tries again. It counts the turn's sends.
 */
export function noReplayAfterOutput<T extends Turn = Turn>(options: NoReplayOptions = {}): Policy<T> {
  const { holdMs = DEFAULT_TIMEOUTS.keepaliveMs } = options;
  return (next) => guardResend((turn) => new Observable((subscriber) => attemptOnce(next, turn, subscriber, holdMs)));
}

function attemptOnce<T extends Turn>(
  next: Handler<T>,
  turn: T,
  subscriber: Subscriber<TurnEvent>,
  holdMs: number,
): void {
  const { record } = turn;
  const attempt = record.beginAttempt((turn as Partial<RoutedTurn>).account?.id, turn);
  const { isBackground } = turn.request;
  // A client needs the id of a background response at once, to cancel it or come back to it.
  let held: TurnEvent[] | undefined = isBackground || record.committed ? undefined : [];
  const release = (): void => {
    const events = held ?? [];
    held = undefined;
    clearTimeout(timer);
    // Before any of them goes out, since a rival attempt may have had its output meanwhile.
    if (events.some(({ kind }) => kind === "output")) claimOutput(attempt, record);
    for (const event of events) subscriber.next(event);
  };
  const releaseOnTime = (): void => {
    try {
      release();
    } catch (failure) {
      subscriber.error(failure);
    }
  };
  const timer = held && setTimeout(releaseOnTime, holdMs);
  subscriber.add(() => {
    clearTimeout(timer);
    attempt.endedAt ??= record.now();
  });

  relay(next, turn, subscriber, {
    skipsDeltas: true,
    next: (event) => {
      if (held) {
        // Nothing has reached the client that a heartbeat could keep alive.
        if (isHeartbeat(event)) return;
        if (!record.committed && held.length < MAX_HELD_EVENTS && canWait(event)) return void held.push(event);
      }
      if (event.kind === "output") claimOutput(attempt, record);
      if (held) release();
      if (event.kind === "terminal") {
        attempt.ending = event;
        end(attempt, record, event.failure);
      }
      subscriber.next(event);
    },
    error: (failure) => {
      const mayBeRunning = (isBackground || isBilledUnseen(turn.call)) && !isSureRefusal(failure);
      if (mayBeRunning) record.commit();
      end(attempt, record, attempt.outputAt === undefined ? failure : failure.with({ phase: "output" }));
      subscriber.error(mayBeRunning ? failure.with({ mayBeRunning }) : failure);
    },
  });
}

function canWait(event: TurnEvent): boolean {
  return event.kind === "preamble" || event.kind === "out-of-band" || isEmptyItem(event);
}

/** A policy may race two attempts. Only the first to have output may show it. */
function claimOutput(attempt: Attempt, record: TurnRecord): void {
  if (attempt.outputAt !== undefined) return;
  if (record.attempts.some(({ outputAt }) => outputAt !== undefined)) {
    throw new TurnFailure({
      blame: "gateway",
      phase: "output",
      message: "Another attempt at this turn already has output.",
    });
  }
  attempt.outputAt = record.now();
}

function end(attempt: Attempt, record: TurnRecord, failure: TurnFailure | undefined): void {
  attempt.endedAt = record.now();
  if (failure) attempt.failure = failure;
}

/** A search, an image or an embedding shows nothing until it is done, and is billed whether or not its reply arrives. */
function isBilledUnseen(call: Call): boolean {
  return generates(call) && !hasConversation(call);
}

/** Whether the upstream surely did not start the work. A 502 or a timeout can come after it did. */
function isSureRefusal({ blame, phase, status, reason }: TurnFailure): boolean {
  if (phase === "admission" || phase === "connect" || blame === "account" || reason === "overloaded") return true;
  return status !== undefined && status >= 400 && status < 500 && status !== 408;
}
