import {
  type HeaderMap,
  type Policy,
  parseDurationMs,
  type QuotaWindow,
  type RoutedTurn,
  relay,
  type TurnEvent,
} from "@turnpike/core";
import { Observable } from "rxjs";
import type { AccountPool } from "./account-pool.js";

const CODEX_WINDOWS = ["primary", "secondary"] as const;
const API_WINDOWS = ["requests", "tokens"] as const;

interface CodexWindow {
  readonly used_percent?: unknown;
  readonly window_minutes?: unknown;
  readonly reset_at?: unknown;
}

/**
 * Tells the pool what response headers and `codex.rate_limits` say of the account's quota.
 * Place it inside `noReplayAfterOutput`, which drops the held events of an attempt that fails.
 */
export function readQuota(pool: AccountPool): Policy<RoutedTurn> {
  return (next) => (turn) =>
    new Observable((subscriber) =>
      relay(next, turn, subscriber, {
        skipsDeltas: true,
        next: (event) => {
          if (event.kind === "out-of-band") pool.noteQuota(turn.account.id, quotaIn(event));
          subscriber.next(event);
        },
        error: (failure) => {
          if (failure.headers) pool.noteQuota(turn.account.id, quotaInHeaders(failure.headers));
          subscriber.error(failure);
        },
      }),
    );
}

function quotaIn(event: TurnEvent): QuotaWindow[] {
  if (event.headers) return quotaInHeaders(event.headers);
  if (event.type !== "codex.rate_limits") return [];
  const limits = event.get<Record<string, CodexWindow | null> | null>("rate_limits");
  return CODEX_WINDOWS.flatMap((name) => codexWindow(name, limits?.[name] ?? {}));
}

function quotaInHeaders(headers: HeaderMap): QuotaWindow[] {
  if (headers["x-ratelimit-limit-requests"] ?? headers["x-ratelimit-limit-tokens"]) {
    return API_WINDOWS.flatMap((name) => apiWindow(name, headers));
  }
  if (!(headers["x-codex-primary-used-percent"] ?? headers["x-codex-secondary-used-percent"])) return [];
  return CODEX_WINDOWS.flatMap((name) =>
    codexWindow(name, {
      used_percent: headers[`x-codex-${name}-used-percent`],
      window_minutes: headers[`x-codex-${name}-window-minutes`],
      reset_at: headers[`x-codex-${name}-reset-at`],
    }),
  );
}

function codexWindow(name: string, window: CodexWindow): QuotaWindow[] {
  const usedPercent = Number(window.used_percent ?? Number.NaN);
  if (!Number.isFinite(usedPercent)) return [];
  const resetsAt = Number(window.reset_at) * 1000 || undefined;
  return [{ name, usedPercent, resetsAt, windowMinutes: Number(window.window_minutes) || undefined }];
}

function apiWindow(name: string, headers: HeaderMap): QuotaWindow[] {
  const limit = Number(headers[`x-ratelimit-limit-${name}`]);
  const remaining = Number(headers[`x-ratelimit-remaining-${name}`]);
  if (!(limit > 0 && remaining >= 0)) return [];
  // Azure names no reset, and its windows are a minute long.
  const resetMs = parseDurationMs(headers[`x-ratelimit-reset-${name}`] ?? "") ?? 60_000;
  return [{ name, usedPercent: Math.max(0, 100 - (100 * remaining) / limit), resetsAt: Date.now() + resetMs }];
}
