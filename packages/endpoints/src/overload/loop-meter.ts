import { performance } from "node:perf_hooks";
import { eventLoopSleptMs } from "@turnpike/core";

/** Below this share of idle time, the process is working flat out. */
const SATURATED_IDLE_SHARE = 0.05;

export interface LoopSample {
  readonly elapsedMs: number;
  /** From 0 to 1. */
  readonly idleShare: number;
  readonly isSaturated: boolean;
}

/** Measures how much of its time the event loop spends waiting for work. It needs no timer. */
export class LoopMeter {
  #idleMs = totalIdleMs();
  #sampledAt = performance.now();

  /** The time since the last sample, once that is at least `minMs`. */
  sample(minMs: number): LoopSample | undefined {
    const now = performance.now();
    const elapsedMs = now - this.#sampledAt;
    if (elapsedMs < minMs) return undefined;
    const idleMs = totalIdleMs();
    const idleShare = Math.min(1, (idleMs - this.#idleMs) / elapsedMs);
    this.#idleMs = idleMs;
    this.#sampledAt = now;
    return { elapsedMs, idleShare, isSaturated: idleShare < SATURATED_IDLE_SHARE };
  }
}

function totalIdleMs(): number {
  return performance.eventLoopUtilization().idle + eventLoopSleptMs();
}
