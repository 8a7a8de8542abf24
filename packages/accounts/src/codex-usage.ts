import { type QuotaWindow, type Route, TurnFailure } from "@turnpike/core";
import type { CredentialSource } from "./credentials.js";
import { callJson } from "./network/call-json.js";
import type { Network } from "./network/network.js";

type UsageWindow = Readonly<Record<string, unknown>>;

interface Usage {
  readonly rate_limit?: Readonly<Record<string, UsageWindow | null>> | null;
}

/** Reads a login's quota. The endpoint lies beside the base URL: `/backend-api/codex` has `/backend-api/wham/usage`. */
export async function pollCodexQuota(
  network: Network,
  route: Route,
  source: CredentialSource,
  signal: AbortSignal,
): Promise<QuotaWindow[]> {
  const url = new URL("wham/usage", route.baseUrl).href;
  const { headers, fingerprint } = await source.credentials();
  const usage = await callJson(network, route, { url, headers, signal }).catch(async (failure: TurnFailure) => {
    if (failure.reason !== "unauthorized" || !(await source.renew(fingerprint))) throw failure;
    return callJson(network, route, { url, headers: (await source.credentials()).headers, signal });
  });
  if (!usage) {
    const message = "The upstream's usage reply is not JSON.";
    throw new TurnFailure({ blame: "upstream", reason: "protocol", phase: "response", message });
  }
  return ["primary", "secondary"].flatMap((name) => toQuota(name, (usage as Usage).rate_limit?.[`${name}_window`]));
}

function toQuota(name: string, window: UsageWindow | null | undefined): QuotaWindow[] {
  const { used_percent: usedPercent, reset_at: at, reset_after_seconds: after, limit_window_seconds } = window ?? {};
  if (typeof usedPercent !== "number") return [];
  const fromNow = typeof after === "number" ? Date.now() + after * 1000 : undefined;
  const resetsAt = typeof at === "number" ? at * 1000 : fromNow;
  const windowMinutes = typeof limit_window_seconds === "number" ? limit_window_seconds / 60 : undefined;
  return [{ name, usedPercent, resetsAt, windowMinutes }];
}
