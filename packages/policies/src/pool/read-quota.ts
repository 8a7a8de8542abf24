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
import { scopeOf } from "./scope.js";

const CODEX_WINDOWS = ["primary", "secondary"] as const;
const API_WINDOWS = ["requests", "tokens"] as const;
/** The name of the limit that covers all of a login's models. */
const MAIN_LIMIT = "codex";
/** Each of a login's limits has its own headers: `x-codex-primary-…`, `x-codex-other-primary-…`. */
const CODEX_HEADER = /^x-(.{1,64})-(primary|secondary)-used-percent$/;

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
          if (event.kind === "out-of-band") pool.noteQuota(turn.account.id, quotaIn(event, turn));
          subscriber.next(event);
        },
        error: (failure) => {
          if (failure.headers) pool.noteQuota(turn.account.id, quotaInHeaders(failure.headers, turn));
          subscriber.error(failure);
        },
      }),
    );
}

function quotaIn(event: TurnEvent, turn: RoutedTurn): QuotaWindow[] {
  if (event.headers) return quotaInHeaders(event.headers, turn);
  if (event.type !== "codex.rate_limits") return [];
  const id = event.get("metered_limit_name");
  const limit = String(id === MAIN_LIMIT ? id : (event.get("limit_name") ?? id ?? MAIN_LIMIT));
  const windows = event.get<Record<string, CodexWindow | null> | null>("rate_limits");
  return CODEX_WINDOWS.flatMap((name) => codexWindow(limit, name, windows?.[name] ?? {}));
}

function quotaInHeaders(headers: HeaderMap, turn: RoutedTurn): QuotaWindow[] {
  if (headers["x-ratelimit-limit-requests"] ?? headers["x-ratelimit-limit-tokens"]) {
    const { model } = scopeOf(turn);
    return API_WINDOWS.flatMap((name) => apiWindow(name, model, headers));
  }
  return Object.keys(headers).flatMap((header) => {
    const [, limit, name] = CODEX_HEADER.exec(header) ?? [];
    if (limit === undefined || name === undefined) return [];
    // The limit's id is a code word, such as `codex-bengalfox`. Its name is that of the model.
    const limitName = limit === MAIN_LIMIT ? limit : (headers[`x-${limit}-limit-name`] ?? limit);
    return codexWindow(limitName, name, {
      used_percent: headers[header],
      window_minutes: headers[`x-${limit}-${name}-window-minutes`],
      reset_at: headers[`x-${limit}-${name}-reset-at`],
    });
  });
}

function codexWindow(limitName: string, name: string, window: CodexWindow): QuotaWindow[] {
  const usedPercent = Number(window.used_percent ?? Number.NaN);
  if (!Number.isFinite(usedPercent)) return [];
  const resetsAt = Number(window.reset_at) * 1000 || undefined;
  const reading = { name, usedPercent, resetsAt, windowMinutes: Number(window.window_minutes) || undefined };
  // Events write a name with underscores where headers have hyphens.
  const limit = limitName.slice(0, 64).toLowerCase().replaceAll("_", "-");
  return [limit === MAIN_LIMIT ? reading : { ...reading, name: `${limit} ${name}`, limit }];
}

function apiWindow(name: string, model: string, headers: HeaderMap): QuotaWindow[] {
  const limit = Number(headers[`x-ratelimit-limit-${name}`]);
  const remaining = Number(headers[`x-ratelimit-remaining-${name}`]);
  if (!(limit > 0 && remaining >= 0)) return [];
  // Azure names no reset, and its windows are a minute long.
  const resetMs = parseDurationMs(headers[`x-ratelimit-reset-${name}`] ?? "") ?? 60_000;
  return [{ name, model, usedPercent: Math.max(0, 100 - (100 * remaining) / limit), resetsAt: Date.now() + resetMs }];
}
