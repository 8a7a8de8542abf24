import { DEFAULT_TIMEOUTS, type Policy, relay, type Turn, TurnFailure, UPLOADED } from "@turnpike/core";
import { Observable } from "rxjs";

type Stage = "upload" | "first event" | "stream";

export interface SilenceOptions {
  /** From the end of the upload to the first event of the response. Default: 60 s. */
  readonly firstEventMs?: number;
  /** Between events, and for the upload. Default: 10 minutes. */
  readonly idleMs?: number;
}

/**
 * The first-event and idle timers of one attempt. Time for which the client has paused the flow does not count.
 * A call that does not stream has no events to wait for, so only the turn's deadline bounds it.
 */
export function failOnSilence<T extends Turn = Turn>(options: SilenceOptions = {}): Policy<T> {
  const { firstEventMs = DEFAULT_TIMEOUTS.firstEventMs, idleMs = DEFAULT_TIMEOUTS.idleMs } = options;
  return (next) => (turn) =>
    new Observable((subscriber) => {
      // A stored response that is streamed again may be in the middle of a long silence.
      let stage: Stage = turn.call.kind === "retrieve" ? "stream" : "upload";
      let heardAt = Date.now();
      let timer: NodeJS.Timeout | undefined;
      const limitMs = (): number => (stage === "first event" ? firstEventMs : idleMs);
      const wakeIn = (delayMs: number): void => {
        clearTimeout(timer);
        // Waking by the shorter limit means that no event has to touch the timer.
        if (turn.call.streams) timer = setTimeout(check, Math.min(delayMs, firstEventMs, idleMs));
      };
      const check = (): void => {
        const leftMs = turn.flow.paused ? limitMs() : heardAt + limitMs() - Date.now();
        if (leftMs > 0) wakeIn(leftMs);
        else subscriber.error(silence(stage, limitMs()));
      };
      wakeIn(idleMs);
      subscriber.add(() => clearTimeout(timer));
      subscriber.add(
        turn.flow.watch(() => {
          heardAt = Date.now();
        }),
      );

      relay(next, turn, subscriber, {
        next: (event) => {
          if (event.kind !== "out-of-band") stage = "stream";
          if (stage !== "first event") heardAt = Date.now();
          if (event.type !== UPLOADED) subscriber.next(event);
          else if (stage === "upload") stage = "first event";
        },
      });
    });
}

function silence(stage: Stage, limitMs: number): TurnFailure {
  const setting = stage === "first event" ? "timeouts.firstEvent" : "timeouts.idle";
  const message = `The upstream was silent for ${limitMs} ms (${setting}).`;
  return new TurnFailure({
    blame: "upstream",
    phase: stage === "upload" ? "upload" : "response",
    reason: "timeout",
    message,
  });
}
