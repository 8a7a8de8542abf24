import { asFailure, DEFAULT_POOL, type Logger } from "@turnpike/core";
import type { AccountPool } from "./account-pool.js";

const POLL_TIMEOUT_MS = 30_000;

/**
 * Asks each account that can tell for its quota: soon after the start, then at every interval, one account at a time.
 * It is how an idle account's reset is noticed. Returns the function that stops it.
 */
export function pollQuota(
  pool: AccountPool,
  logger: Logger,
  intervalMs: number = DEFAULT_POOL.pollEveryMs,
): () => void {
  let current: AbortController | undefined;
  let isStopped = false;
  const pollAll = async (): Promise<void> => {
    for (const account of pool.accounts) {
      if (!account.pollQuota || account.disabled || isStopped) continue;
      const askedAt = performance.now();
      const controller = new AbortController();
      const timeout = setTimeout(() => controller.abort(), POLL_TIMEOUT_MS).unref();
      current = controller;
      try {
        pool.notePolledQuota(account.id, await account.pollQuota(controller.signal), askedAt);
      } catch (error) {
        if (!isStopped) logger.warn({ account: account.id, cause: asFailure(error).reason }, "The usage poll failed");
      } finally {
        clearTimeout(timeout);
      }
    }
    if (!isStopped) timer = setTimeout(pollAll, intervalMs).unref();
  };
  let timer = setTimeout(pollAll, Math.min(intervalMs, 1000)).unref();
  return () => {
    isStopped = true;
    clearTimeout(timer);
    current?.abort();
  };
}
