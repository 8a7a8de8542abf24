import { type Counters, refusal } from "@turnpike/core";

const MINUTE_MS = 60_000;

interface Window {
  readonly minute: number;
  readonly leftMs: number;
  readonly current: number;
  readonly previous: number;
  /** The last minute's count fades as this one goes on, so that the turn of the minute lets no double burst through. */
  readonly used: number;
}

export function requestWindow(counters: Counters, clientId: string): Window {
  const now = Date.now();
  const minute = Math.floor(now / MINUTE_MS);
  const leftMs = (minute + 1) * MINUTE_MS - now;
  const current = counters.get(`requests:${minute}:${clientId}`);
  const previous = counters.get(`requests:${minute - 1}:${clientId}`);
  return { minute, leftMs, current, previous, used: current + Math.ceil((previous * leftMs) / MINUTE_MS) };
}

/** @throws TurnFailure (429) when the client has made `limit` requests within a minute. */
export function countRequest(counters: Counters, clientId: string, limit: number): void {
  const { minute, leftMs, current, previous, used } = requestWindow(counters, clientId);
  if (used < limit) {
    counters.add(`requests:${minute}:${clientId}`, 1, (minute + 2) * MINUTE_MS);
    return;
  }
  const retryAfterMs =
    current >= limit
      ? leftMs + MINUTE_MS / Math.max(1, limit)
      : leftMs - ((limit - 1 - current) * MINUTE_MS) / previous;
  const message = `This key's limit of requests is ${limit} a minute. Please try again in ${Math.ceil(retryAfterMs / 1000)}s.`;
  throw refusal(429, "rate_limit_exceeded", message).with({ retryAfterMs });
}
