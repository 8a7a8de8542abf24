import {
  type AnyTurnPolicy,
  coverForks,
  DEFAULT_LIMITS,
  DEFAULT_TIMEOUTS,
  forAnyTurn,
  type Turn,
  type TurnEvent,
  TurnFailure,
  type TurnRecord,
} from "@turnpike/core";
import { Observable } from "rxjs";

export interface DeadlineOptions {
  /** Counted from when the turn was made. Default: 60 minutes. */
  readonly turnMs?: number;
  /** The most attempts at one turn. An account's own refusal, such as a rate limit, does not count. Default: 8. */
  readonly maxSends?: number;
}

/**
 * Bounds a whole turn in time and in sends: waiting, handshakes, every attempt and the stream itself.
 * Place it outside recovery. Subscribing again does not start the clock again.
 */
export function deadline<T extends Turn = Turn>(options: DeadlineOptions = {}): AnyTurnPolicy<T> {
  const { turnMs = DEFAULT_TIMEOUTS.turnMs, maxSends = DEFAULT_LIMITS.maxSends } = options;
  return forAnyTurn(
    coverForks(
      (next) => (turn) =>
        new Observable<TurnEvent>((subscriber) => {
          const { record } = turn;
          record.deadline = Math.min(record.deadline, record.startedAt + turnMs);
          record.maxSends = maxSends;
          const expire = (): void => subscriber.error(outOfTime(record));
          const leftMs = record.deadline - record.now();
          // It may have spent all its time waiting to be admitted.
          if (leftMs <= 0) return expire();
          // Node keeps a timer list for each distinct delay, so turns that are just starting all use `turnMs` itself.
          const timer = setTimeout(expire, turnMs - leftMs < 5 ? turnMs : leftMs);
          subscriber.add(() => clearTimeout(timer));
          next(turn).subscribe(subscriber);
        }),
    ),
  );
}

export function outOfTime({ deadline, startedAt }: TurnRecord): TurnFailure {
  const message = `The turn did not end within its deadline of ${deadline - startedAt} ms (timeouts.turn).`;
  return new TurnFailure({ blame: "upstream", phase: "response", reason: "deadline", message });
}
