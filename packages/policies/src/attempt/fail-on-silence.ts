import {
  DEFAULT_TIMEOUTS,
  HEADERS,
  type Policy,
  type RoutedTurn,
  relay,
  type Turn,
  TurnFailure,
  UPLOADED,
} from "@turnpike/core";
import { Observable } from "rxjs";

/** After the process stalls, timers fire before waiting data is read. So a late timer waits this much longer. */
const STALL_GRACE_MS = 250;

type Stage = "upload" | "first event" | "stream";

export interface SilenceOptions {
  /** From the end of the upload to the first event, if another account could take the turn. Default: 60 s. */
  readonly firstEventMs?: number;
  /** Between events, for the upload, and for a first event when no other account could take the turn. Default: 10 minutes. */
  readonly idleMs?: number;
}

/**
 * The first-event and idle timers of one attempt. Time for which the client has paused the flow does not count.
 * A slow first event is waited for when the turn has nowhere better to go: a local model can take minutes to load.
 * The exception is a spare connection on which nothing at all has come: it may have been dropped without a word.
 * A call that does not stream has no events to wait for, so only the turn's deadline bounds it.
 */
export function failOnSilence<T extends Turn = Turn>(options: SilenceOptions = {}): Policy<T> {
  const { firstEventMs = DEFAULT_TIMEOUTS.firstEventMs, idleMs = DEFAULT_TIMEOUTS.idleMs } = options;
  return (next) => (turn) =>
    new Observable((subscriber) => {
      // A stored response that is streamed again may be in the middle of a long silence.
      let stage: Stage = turn.call.kind === "retrieve" ? "stream" : "upload";
      // A field is updated in place, where a variable would allocate a number for each event.
      const heard = { at: performance.now() };
      let hasHeaders = false;
      let dueAt = 0;
      let timer: NodeJS.Timeout | undefined;
      // Only `selectAccount` sets `canMove`. In a chain without it, the first-event timeout always applies.
      const { canMove = () => true } = turn as Partial<RoutedTurn>;
      const wakeIn = (delayMs: number): void => {
        clearTimeout(timer);
        // The timer never sleeps past either limit, so an event need only set `heard.at`, and not reset the timer.
        const ms = Math.min(delayMs, firstEventMs, idleMs);
        dueAt = performance.now() + ms;
        if (turn.call.streams) timer = setTimeout(check, ms);
      };
      const check = (): void => {
        const silentMs = turn.flow.paused ? 0 : performance.now() - heard.at;
        const isFirstEvent = stage === "first event";
        const suspectsSpare = stage !== "stream" && !hasHeaders && canLeaveSpare(turn);
        const isShort = suspectsSpare || (isFirstEvent && (silentMs < firstEventMs || canMove()));
        const limitMs = isShort ? firstEventMs : idleMs;
        if (silentMs < limitMs) wakeIn(Math.ceil(limitMs - silentMs));
        else if (performance.now() - dueAt > STALL_GRACE_MS) wakeIn(STALL_GRACE_MS);
        else {
          const failure = silence(stage, limitMs, limitMs === idleMs ? "idle" : "firstEvent");
          subscriber.error(suspectsSpare ? failure.with({ blame: "route" }) : failure);
        }
      };
      wakeIn(idleMs);
      subscriber.add(() => clearTimeout(timer));
      subscriber.add(
        turn.flow.watch(() => {
          heard.at = performance.now();
        }),
      );

      relay(next, turn, subscriber, {
        next: (event) => {
          if (event.kind !== "out-of-band") stage = "stream";
          else if (event.type === HEADERS) hasHeaders = true;
          if (stage !== "first event") heard.at = performance.now();
          if (event.type !== UPLOADED) subscriber.next(event);
          else if (stage === "upload") stage = "first event";
        },
      });
    });
}

/** Only once a turn, since a model that is slow to send its headers looks the same. A socket's upgrade has its own timer. */
function canLeaveSpare({ record, request }: Turn): boolean {
  const { wasSpare, transport } = record.attempts.at(-1) ?? {};
  if (!wasSpare || transport === "websocket" || !record.canSend || request.isBackground) return false;
  return !record.attempts.some(({ failure }) => failure?.reason === "timeout");
}

function silence(stage: Stage, limitMs: number, setting: "firstEvent" | "idle"): TurnFailure {
  const message = `The upstream was silent for ${limitMs} ms (timeouts.${setting}).`;
  return new TurnFailure({
    blame: "upstream",
    phase: stage === "upload" ? "upload" : "response",
    reason: "timeout",
    message,
  });
}
