import {
  type AnyTurnPolicy,
  forAnyTurn,
  relay,
  steerFailed,
  type Turn,
  TurnEvent,
  type TurnRequest,
} from "@turnpike/core";
import { Observable, timer } from "rxjs";

const INTERRUPT_GRACE_MS = 2000;

export interface ControlOptions {
  /** Whether the transport sends the client's later frames upstream. */
  readonly passedOn: boolean;
}

/**
 * Answers a client's later frames where the upstream cannot.
 *
 * An interrupt ends the response as `response.incomplete` and cancels the upstream: at once on a transport that
 * passes nothing on, else when the upstream refuses it or has not obeyed within 2 s. On such a transport a steer gets
 * `response.steer.failed`, and any other frame an error that does not end the turn.
 * Place it inside `completedGate`, which gives the interrupted response its finished items.
 */
export function emulateControls<T extends Turn = Turn>({ passedOn }: ControlOptions): AnyTurnPolicy<T> {
  return forAnyTurn((next) => (turn) => {
    if (turn.via === "http") return next(turn);
    return new Observable((subscriber) => {
      let preamble: TurnEvent | undefined;
      let interrupt: TurnRequest | undefined;
      const endInterrupted = (): void => {
        subscriber.next(interrupted(preamble, interrupt?.get("response_id")).withFacts({ answeredLocally: true }));
        subscriber.complete();
      };
      const onFrame = (frame: TurnRequest): void => {
        const isInterrupt = frame.get("type") === "response.interrupt";
        if (!isInterrupt && !passedOn) subscriber.next(unsupported(frame));
        if (!isInterrupt || interrupt) return;
        interrupt = frame;
        if (passedOn) subscriber.add(timer(INTERRUPT_GRACE_MS).subscribe(endInterrupted));
        else endInterrupted();
      };
      subscriber.add(turn.controls.subscribe({ next: onFrame, error: (error) => subscriber.error(error) }));

      relay(next, turn, subscriber, {
        skipsDeltas: true,
        next: (event) => {
          if (event.kind === "preamble") preamble = event;
          if (interrupt && event.type === "error" && event.kind === "terminal") endInterrupted();
          else subscriber.next(event);
        },
        error: (failure) => (interrupt ? endInterrupted() : subscriber.error(failure)),
      });
    });
  });
}

function interrupted(preamble: TurnEvent | undefined, namedId: unknown): TurnEvent {
  const response = preamble?.get<object>("response") ?? { id: namedId, object: "response" };
  const ending = { status: "incomplete", incomplete_details: { reason: "interrupted" }, output: [] };
  return TurnEvent.of({ type: "response.incomplete", response: { ...response, ...ending } });
}

function unsupported(frame: TurnRequest): TurnEvent {
  const type = frame.get<string>("type") ?? "";
  const message = `"${type.slice(0, 64)}" needs a WebSocket to the upstream, and this response is not on one.`;
  const error = { type: "invalid_request_error", message };
  if (type !== "response.steer") {
    return TurnEvent.of({ type: "error", status: 400, error: { ...error, code: "unsupported_frame" } }, "out-of-band");
  }
  return steerFailed(frame, { ...error, code: "steering_not_supported" });
}
