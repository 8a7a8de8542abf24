import {
  FairQueue,
  type Handler,
  hasInput,
  type Logger,
  type Turn,
  type TurnEvent,
  type TurnFailure,
} from "@turnpike/core";
import { Observable, type Subscriber } from "rxjs";
import { overloaded } from "../refusals.js";
import { BacklogTrend } from "./backlog-trend.js";
import { type QueuedTurn, TurnPacer } from "./turn-pacer.js";

/** So the backlog is checked about twice a second. */
const SAMPLES_PER_CHECK = 5;
/** Overload is over when no turn has had to be refused for this many checks. */
const CALM_CHECKS = 4;
/** Under overload, a turn that has not started after this many checks is refused. */
const MAX_WAIT_CHECKS = 4;
const MIN_QUEUE_LENGTH = 8;

export interface LoadShedderOptions {
  readonly logger: Logger;
  readonly onRefused: (failure: TurnFailure, turn: Turn) => void;
}

/**
 * Keeps a process that is offered more than it can serve responsive. While it is saturated, new turns queue. Once that
 * backlog keeps growing, the queue is cut to about a quarter of a second's work, and the rest get a 503.
 */
export class LoadShedder {
  readonly #options: LoadShedderOptions;
  readonly #queue = new FairQueue<QueuedTurn>();
  readonly #pacer = new TurnPacer(this.#queue, () => ++this.#samples % SAMPLES_PER_CHECK === 0 && this.#check());
  readonly #trend = new BacklogTrend();
  /** Made once, since an error's stack would be a large part of what a refusal costs. */
  readonly #failure = overloaded();
  #samples = 0;
  #checks = 0;
  #startsSinceCheck = 0;
  #refusedAtCheck = 0;
  /** Set while the process is overloaded. */
  #maxQueueLength: number | undefined;

  constructor(options: LoadShedderOptions) {
    this.#options = options;
  }

  get isOverloaded(): boolean {
    return this.#maxQueueLength !== undefined;
  }

  get queuedTurns(): number {
    return this.#queue.size;
  }

  noteRequestOn(socket: object): void {
    this.#pacer.noteRequestOn(socket);
  }

  run(handler: Handler, turn: Turn): Observable<TurnEvent> {
    // A steered successor is running upstream already, and a call without input is cheap, or is a cancel.
    if (turn.adopts || !hasInput(turn.call)) return handler(turn);
    return new Observable((subscriber) =>
      this.#pacer.isPacing() ? this.#enqueue(handler, turn, subscriber) : this.#start(handler, turn, subscriber),
    );
  }

  #start(handler: Handler, turn: Turn, subscriber: Subscriber<TurnEvent>): void {
    this.#startsSinceCheck++;
    this.#pacer.running++;
    subscriber.add(this.#onEnd);
    try {
      handler(turn).subscribe(subscriber);
    } catch (error) {
      subscriber.error(error);
    }
  }

  readonly #onEnd = (): void => {
    this.#pacer.running--;
    this.#pacer.schedule();
  };

  #enqueue(handler: Handler, turn: Turn, subscriber: Subscriber<TurnEvent>): void {
    const leave = (): void => this.#queue.delete(queued.clientId, queued);
    const queued: QueuedTurn = {
      clientId: turn.client.id,
      arrivedAtCheck: this.#checks,
      start: () => {
        subscriber.remove(leave);
        leave();
        const { record } = turn;
        record.waitedMs += record.now() - record.startedAt;
        record.delivery.waits = [{ cause: "overload", endedAt: record.now() }];
        this.#start(handler, turn, subscriber);
      },
      refuse: () => {
        subscriber.remove(leave);
        leave();
        this.#refusedAtCheck = this.#checks;
        this.#options.onRefused(this.#failure, turn);
        subscriber.error(this.#failure);
      },
    };
    this.#queue.add(queued.clientId, queued);
    subscriber.add(leave);
    this.#refuseExcess();
    this.#pacer.schedule();
  }

  #refuseExcess(): void {
    while (this.#queue.size > (this.#maxQueueLength ?? Number.POSITIVE_INFINITY)) {
      this.#queue.newestOfHeaviestClient()?.refuse();
    }
  }

  #check(): void {
    const checks = ++this.#checks;
    const wasOverloaded = this.isOverloaded;
    const oldest = this.#queue.oldestOfEachClient();
    const waitedChecks = oldest.reduce((most, { arrivedAtCheck }) => Math.max(most, checks - arrivedAtCheck), 0);
    const isRising = this.#trend.showsOverload(this.#queue.size + this.#pacer.running, waitedChecks);
    const isOverloaded = isRising || (wasOverloaded && checks - this.#refusedAtCheck <= CALM_CHECKS);
    this.#maxQueueLength = isOverloaded ? Math.max(MIN_QUEUE_LENGTH, this.#startsSinceCheck / 2) : undefined;
    this.#startsSinceCheck = 0;
    if (isOverloaded !== wasOverloaded) this.#logChange();
    if (isOverloaded) {
      for (const turn of oldest) if (checks - turn.arrivedAtCheck >= MAX_WAIT_CHECKS) turn.refuse();
      this.#refuseExcess();
    } else if (this.#queue.size === 0) this.#pacer.stopIfIdle();
  }

  #logChange(): void {
    const { logger } = this.#options;
    const fields = { queuedTurns: this.#queue.size, runningTurns: this.#pacer.running };
    if (this.isOverloaded) logger.warn(fields, "The process is overloaded, so some new turns get 503. Add replicas.");
    else logger.info(fields, "The overload is over.");
  }
}
