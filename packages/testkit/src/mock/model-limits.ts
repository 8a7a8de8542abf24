import type { MockAccount } from "./account.js";
import { errors, type HeaderMap, Refusal } from "./errors.js";
import type { RequestRecord } from "./records.js";

const UNITS = ["requests", "tokens"] as const;
const BYTES_PER_TOKEN = 4;

interface Window {
  readonly endsAt: number;
  requests: number;
  tokens: number;
}

/** What each model of one account has used of its `rateLimits`, in fixed windows. */
export class ModelLimits {
  readonly #windows = new Map<string, Window>();

  /** Counts a request, and returns its `x-ratelimit-*` headers. Throws a `Refusal` if it does not fit. */
  admit({ body: { model }, raw }: RequestRecord, account: MockAccount): HeaderMap {
    const limit = account.settings.rateLimits[model];
    if (!limit) return {};
    const cost = { requests: 1, tokens: Math.ceil(raw.length / BYTES_PER_TOKEN) };
    if (limit.tokens !== undefined && cost.tokens > limit.tokens) {
      throw new Refusal(errors.requestTooLarge({ model, limit: limit.tokens, requested: cost.tokens }));
    }
    const window = this.#windowOf(model, limit.windowMs ?? 60_000);
    const retryAfterSeconds = Math.ceil(window.endsAt - performance.now()) / 1000;
    const unit = UNITS.find((each) => window[each] + cost[each] > (limit[each] ?? Infinity));
    if (unit) throw new Refusal(account.flavor.rateLimited({ account: account.id, model, unit, retryAfterSeconds }));

    const headers: HeaderMap = {};
    for (const each of UNITS) {
      window[each] += cost[each];
      const most = limit[each];
      if (most === undefined || account.settings.flavor === "codex") continue;
      headers[`x-ratelimit-limit-${each}`] = String(most);
      headers[`x-ratelimit-remaining-${each}`] = String(most - window[each]);
      headers[`x-ratelimit-reset-${each}`] = `${retryAfterSeconds}s`;
    }
    return headers;
  }

  #windowOf(model: string, lengthMs: number): Window {
    const now = performance.now();
    const current = this.#windows.get(model);
    if (current && now < current.endsAt) return current;
    const window = { endsAt: now + lengthMs, requests: 0, tokens: 0 };
    this.#windows.set(model, window);
    return window;
  }
}
