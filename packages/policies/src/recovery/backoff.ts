import type { Failover, Turn } from "@turnpike/core";
import type { Availability } from "../pool/availability.js";
import { costOf } from "./failure-costs.js";

const FIRST_BACKOFF_MS = 100;
const BACKOFF_PER_TURN_MS = { least: 5000, most: 30_000 };
/** An overload is of one model, so the client or a policy should soon get the chance to try another. */
const OVERLOAD_BACKOFF_MS = 1500;
const RETRY_AFTER_MS = { least: 1000, most: 20_000 };

/**
 * Starts a round and gives the backoff before it, unless there is to be none. Backoff doubles, with jitter. It also grows
 * with the age of an outage, because clients count their tries: Codex gives up after thirty, however quick they were.
 */
export function startNextRound(failover: Failover, outageMs: number): number | undefined {
  // A limit is waited for within a round, and a lasting refusal stands, so neither is a reason for another round.
  const faults = failover.failures
    .slice(failover.roundStart)
    .filter(
      (failure) => failure.accountId === undefined || failure.reason === "unauthorized" || !costOf(failure).isFree,
    );
  const isOverloaded = faults.every(({ reason }) => reason === "overloaded");
  const totalMs = clamp(outageMs / 2, BACKOFF_PER_TURN_MS);
  const stretch = isOverloaded ? 1 : totalMs / BACKOFF_PER_TURN_MS.least;
  const leftMs = (isOverloaded ? OVERLOAD_BACKOFF_MS : totalMs) - failover.backedOffMs;
  // The budget protects the upstream, so tries that put no load on it are free.
  const addsLoad = faults.some(({ reason, blame }) => reason !== "unreachable" && blame !== "gateway");
  if (faults.length === 0 || leftMs <= 0) return undefined;
  if (addsLoad && !failover.budget.withdraw()) return undefined;

  const ceilingMs = FIRST_BACKOFF_MS * 2 ** failover.backoffs * stretch;
  const ms = Math.min(ceilingMs * (0.5 + Math.random() / 2), leftMs);
  failover.roundStart = failover.failures.length;
  failover.backoffs++;
  failover.backedOffMs += ms;
  return ms;
}

export function retryAfterMsFor(outageMs: number): number {
  return clamp(outageMs / 2, RETRY_AFTER_MS);
}

/** How long all of these accounts had been failing when the turn began. */
export function outageMs(accounts: readonly Availability[], { record }: Turn): number {
  return Math.max(0, Math.min(...accounts.map(({ failingMs }) => failingMs)) - (record.now() - record.startedAt));
}

function clamp(ms: number, { least, most }: { least: number; most: number }): number {
  return Math.min(Math.max(ms, least), most);
}
