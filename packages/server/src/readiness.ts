import type { Readiness, Stores } from "@turnpike/core";

export const KEYS_NOT_LOADED =
  "This replica has not yet loaded the keys from Redis. It becomes ready once Redis can be reached.";

/** An upstream's outage, or a later one of Redis, does not count: all replicas would leave the balancer at once. */
export function readinessOf({ draining }: { readonly draining: boolean }, stores: Stores): Readiness {
  if (draining)
    return { state: "draining", reason: "The gateway is stopping. Running turns finish, and new ones are refused." };
  return stores.hasLoaded?.() === false ? { state: "loading_keys", reason: KEYS_NOT_LOADED } : { state: "ready" };
}
