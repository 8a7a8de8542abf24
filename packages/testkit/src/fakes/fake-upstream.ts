import { type EventJson, type Handler, type Turn, TurnEvent } from "@turnpike/core";
import { Observable, type Subscriber } from "rxjs";

/** An event, as such or as JSON, or an error that ends the send. */
export type Step = TurnEvent | EventJson | Error;

/** What one send does. It completes after a terminal event; without one, or an error, it stays open for the test. */
export type Script<T> = readonly Step[] | Error | ((turn: T) => readonly Step[] | Error);

/** One subscription to the fake. */
export interface FakeSend<T> {
  readonly turn: T;
  /** Whether the subscriber left before the fake had ended the send. */
  readonly cancelled: boolean;
  /** Plays steps at once, whether or not the turn's flow is paused. */
  emit(...steps: readonly Step[]): void;
  /** Completes without a terminal event, like a stream that is cut short. */
  end(): void;
}

export interface FakeUpstream<T> {
  readonly handler: Handler<T>;
  /** Oldest first. A turn counts once it is subscribed to. */
  readonly sends: readonly FakeSend<T>[];
  readonly turns: readonly T[];
  readonly cancellations: number;
  /** Plays steps on the latest send. */
  emit(...steps: readonly Step[]): void;
}

/**
 * A handler to put below a policy. Each send plays the next script at once, and the last script repeats.
 * With none, the test drives it through `emit`.
 *
 * @example const upstream = fakeUpstream(new TurnFailure({ ... }), textResponse("the second try"));
 */
export function fakeUpstream<T extends Turn = Turn>(...scripts: readonly Script<T>[]): FakeUpstream<T> {
  const sends: FakeSend<T>[] = [];
  const handler: Handler<T> = (turn) =>
    new Observable((subscriber) => {
      const script = scripts[sends.length] ?? scripts.at(-1) ?? [];
      const send = openSend(turn, subscriber);
      sends.push(send);
      send.emit(...[typeof script === "function" ? script(turn) : script].flat());
    });
  return {
    handler,
    sends,
    get turns(): T[] {
      return sends.map(({ turn }) => turn);
    },
    get cancellations(): number {
      return sends.filter(({ cancelled }) => cancelled).length;
    },
    emit: (...steps) => {
      const latest = sends.at(-1);
      if (!latest) throw new Error("No turn has reached the fake upstream. Subscribe first, with collect or watch.");
      latest.emit(...steps);
    },
  };
}

function openSend<T>(turn: T, subscriber: Subscriber<TurnEvent>): FakeSend<T> {
  let ended = false;
  const send = {
    turn,
    cancelled: false,
    emit: (...steps: readonly Step[]): void => {
      for (const step of steps) {
        if (step instanceof Error) {
          ended = true;
          subscriber.error(step);
        } else {
          const event = step instanceof TurnEvent ? step : TurnEvent.of(step);
          ended ||= event.kind === "terminal";
          subscriber.next(event);
          if (ended) subscriber.complete();
        }
      }
    },
    end: (): void => {
      ended = true;
      subscriber.complete();
    },
  };
  subscriber.add(() => {
    send.cancelled = !ended;
  });
  return send;
}
