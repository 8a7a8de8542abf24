import { hurryEventLoop, sleepOutPeriod } from "@turnpike/core";

/** The longest that batching makes an event wait. */
const PERIOD_MS = 2;
const SAMPLE_MS = 100;
/** With fewer, there is CPU time to spare. */
const MIN_RUNNING_TURNS = 16;
/** On average. A slower stream seldom has two events in one period, so its events would wait for no gain. */
const MIN_EVENTS_A_SECOND_A_TURN = 250;

export interface EventBatcherOptions {
  readonly isEnabled: () => boolean;
  readonly runningTurns: () => number;
}

/**
 * While many streams are busy, lets the event loop make one iteration every 2 ms. Events then share a wake-up, and
 * those of one stream share a read and a write. These system calls are most of what a lone event costs.
 */
export class EventBatcher {
  readonly #options: EventBatcherOptions;
  readonly #knownSockets = new WeakSet<object>();
  /** Since the last sample. */
  #events = 0;
  #sampledAt = 0;
  /** Set only while events are flowing. */
  #timer: NodeJS.Timeout | undefined;
  #isBatching = false;
  #willSleep = false;

  constructor(options: EventBatcherOptions) {
    this.#options = options;
  }

  noteEvent(): void {
    if (!this.#timer) {
      if (!this.#options.isEnabled()) return;
      this.#sampledAt = performance.now();
      this.#timer = setInterval(this.#sample, SAMPLE_MS).unref();
    }
    this.#events++;
    if (!this.#isBatching || this.#willSleep) return;
    this.#willSleep = true;
    setImmediate(this.#sleep);
  }

  /** Node accepts one connection in each iteration, and more may be waiting behind a new one. */
  noteRequestOn(socket: object): void {
    if (!this.#isBatching || this.#knownSockets.has(socket)) return;
    this.#knownSockets.add(socket);
    hurryEventLoop();
  }

  readonly #sleep = (): void => {
    this.#willSleep = false;
    sleepOutPeriod(PERIOD_MS);
  };

  readonly #sample = (): void => {
    const turns = this.#options.runningTurns();
    const now = performance.now();
    const eventsASecond = (this.#events * 1000) / (now - this.#sampledAt);
    const isBusy = turns >= MIN_RUNNING_TURNS && eventsASecond >= turns * MIN_EVENTS_A_SECOND_A_TURN;
    this.#isBatching = isBusy && this.#options.isEnabled();
    if (this.#events === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
    this.#events = 0;
    this.#sampledAt = now;
  };
}
