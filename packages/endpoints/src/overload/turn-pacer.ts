import { performance } from "node:perf_hooks";
import type { FairQueue } from "@turnpike/core";
import { ConcurrencyLimit } from "./concurrency-limit.js";
import { LoopMeter } from "./loop-meter.js";

const SAMPLE_MS = 100;
/** One sample could be one stall. */
const SATURATED_SAMPLES = 3;
/** The most time that one iteration of the event loop spends on starting turns. */
const SLICE_MS = 10;
/** For how long waiting connections may put off the next start. */
const ACCEPTS_FIRST_MS = 20;

/** A turn that has arrived and has not been started. */
export interface QueuedTurn {
  readonly clientId: string;
  /** The number of the last backlog check before it came. */
  readonly arrivedAtCheck: number;
  start(): void;
  refuse(): void;
}

/**
 * Starts queued turns no faster than a saturated process can serve them. The event loop thus stays quick for running
 * turns and probes, and the backlog builds up in the queue, where it can be seen, and not in the kernel's buffers.
 */
export class TurnPacer {
  /** Turns that have started and not ended. */
  running = 0;
  readonly #queue: FairQueue<QueuedTurn>;
  readonly #onSample: () => void;
  readonly #meter = new LoopMeter();
  readonly #knownSockets = new WeakSet<object>();
  #saturatedSamples = 0;
  /** Set while turns are paced. */
  #pacing: { readonly limit: ConcurrencyLimit; readonly timer: NodeJS.Timeout } | undefined;
  #isScheduled = false;
  #hasAccepted = false;
  #startedAt = 0;

  /** `onSample` is called about ten times a second while turns are paced. */
  constructor(queue: FairQueue<QueuedTurn>, onSample: () => void) {
    this.#queue = queue;
    this.#onSample = onSample;
  }

  /** Whether a turn that arrives now must be queued. Until the process is saturated, this is all that a turn costs. */
  isPacing(): boolean {
    if (this.#pacing) return true;
    const sample = this.#meter.sample(SAMPLE_MS);
    if (sample) this.#saturatedSamples = sample.isSaturated ? this.#saturatedSamples + 1 : 0;
    if (this.#saturatedSamples < SATURATED_SAMPLES) return false;
    const limit = new ConcurrencyLimit();
    // In a saturated process this fires once in each iteration of the loop.
    this.#pacing = { limit, timer: setInterval(() => this.#measure(limit), 1).unref() };
    return true;
  }

  noteRequestOn(socket: object): void {
    if (!this.#pacing || this.#knownSockets.has(socket)) return;
    this.#knownSockets.add(socket);
    this.#hasAccepted = true;
    this.#pacing.limit.noteAccept();
  }

  /** Call it when a turn has been queued or has ended. */
  schedule(): void {
    if (this.#isScheduled || !this.#canStart()) return;
    this.#isScheduled = true;
    setImmediate(this.#startSome);
  }

  /** Goes back to starting turns as they come. The queue must be empty. */
  stopIfIdle(): void {
    if (this.#saturatedSamples > 0) return;
    clearInterval(this.#pacing?.timer);
    this.#pacing = undefined;
  }

  #canStart(): boolean {
    return this.#queue.size > 0 && this.running < (this.#pacing?.limit.value ?? Number.POSITIVE_INFINITY);
  }

  readonly #startSome = (): void => {
    const now = performance.now();
    // Node accepts one connection in each iteration, so only quick iterations reach a probe that is behind many others.
    if (!this.#hasAccepted || now - this.#startedAt > ACCEPTS_FIRST_MS) {
      while (this.#canStart() && performance.now() - now < SLICE_MS) {
        const turn = this.#queue.peek() as QueuedTurn;
        this.#queue.rotate(turn.clientId);
        turn.start();
      }
      this.#startedAt = performance.now();
      this.#pacing?.limit.noteStarting(this.#startedAt - now);
    }
    this.#hasAccepted = this.#isScheduled = false;
    this.schedule();
  };

  #measure(limit: ConcurrencyLimit): void {
    limit.noteIteration();
    const sample = this.#meter.sample(SAMPLE_MS);
    if (!sample) return;
    this.#saturatedSamples = sample.isSaturated ? this.#saturatedSamples + 1 : 0;
    limit.adjust(sample, this.running);
    this.#onSample();
    this.schedule();
  }
}
