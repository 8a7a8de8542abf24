import { setTimeout as sleep } from "node:timers/promises";
import type { Locks } from "@turnpike/core";

const MAX_WAIT_MS = 90_000;
const RETRY_MS = 25;

export type Release = () => void | Promise<void>;
/** Takes the lock, or gives `undefined` while another process has it. Throws when it cannot tell. */
export type TryLock = (name: string) => Release | undefined | Promise<Release | undefined>;

/** Callers in this process take turns in order; the first in line competes with other processes through `tryLock`. */
export function queuedLocks(tryLock: TryLock): Locks {
  const lastInLine = new Map<string, Promise<unknown>>();
  return {
    run(name, work) {
      const giveUpAt = performance.now() + MAX_WAIT_MS;
      const result = (lastInLine.get(name) ?? Promise.resolve()).then(async () => {
        const release = await acquire(tryLock, name, giveUpAt);
        try {
          return await work();
        } finally {
          await release();
        }
      });
      const leave = (): void => void (lastInLine.get(name) === done && lastInLine.delete(name));
      const done = result.then(leave, leave);
      lastInLine.set(name, done);
      return result;
    },
  };
}

async function acquire(tryLock: TryLock, name: string, giveUpAt: number): Promise<Release> {
  do {
    const release = await tryLock(name);
    if (release) return release;
    await sleep(RETRY_MS);
  } while (performance.now() < giveUpAt);
  throw new Error(
    `Another process has held the lock "${name}" for ${MAX_WAIT_MS / 1000} s. Check whether it is stuck.`,
  );
}
