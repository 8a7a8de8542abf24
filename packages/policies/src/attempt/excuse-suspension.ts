import { type Policy, type Reason, relay, type Turn } from "@turnpike/core";
import { Observable } from "rxjs";

const TICK_MS = 250;
const STANDSTILL_MS = 1500;
/** What a process finds when it wakes, whatever the upstream did. */
const AFTER_WAKING: ReadonlySet<Reason> = new Set(["broken", "timeout", "upgrade_blocked"]);

/**
 * Blames the gateway for timeouts and dead sockets that follow a standstill of its own process, as when a laptop
 * sleeps, so that no account is penalised and no route is latched. Place it inside `noReplayAfterOutput`.
 */
export function excuseSuspension<T extends Turn = Turn>(): Policy<T> {
  const clock = new StandstillClock();
  return (next) => (turn) =>
    new Observable((subscriber) => {
      const standstills = clock.watch();
      subscriber.add(clock.unwatch);
      relay(next, turn, subscriber, {
        error: (failure) => {
          const isExcused = AFTER_WAKING.has(failure.reason) && !failure.status && clock.read() > standstills;
          const message = "The gateway's process stood still, and the upstream connection did not outlast that.";
          subscriber.error(isExcused ? failure.with({ blame: "gateway", reason: "suspended", message }) : failure);
        },
      });
    });
}

/** Counts gaps in the wall clock. It ticks only while an attempt is running. */
class StandstillClock {
  #watchers = 0;
  #standstills = 0;
  #readAt = 0;
  #ticker: NodeJS.Timeout | undefined;

  watch(): number {
    this.#watchers++;
    if (!this.#ticker) {
      this.#readAt = Date.now();
      this.#ticker = setInterval(() => this.#tick(), TICK_MS).unref();
    }
    return this.read();
  }

  readonly unwatch = (): void => {
    this.#watchers--;
  };

  read(): number {
    const now = Date.now();
    if (now - this.#readAt > STANDSTILL_MS) this.#standstills++;
    this.#readAt = now;
    return this.#standstills;
  }

  #tick(): void {
    this.read();
    if (this.#watchers > 0) return;
    clearInterval(this.#ticker);
    this.#ticker = undefined;
  }
}
