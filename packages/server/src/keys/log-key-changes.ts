import { isDeepStrictEqual } from "node:util";
import type { Logger, Stores } from "@turnpike/core";
import { fingerprintOf, type KeyRecord, type Keyring } from "./keyring.js";

/** Logs each change to a generated key, whether the admin API, a command or another replica made it. */
export function logKeyChanges(keyring: Keyring, stores: Pick<Stores, "hasLoaded">, logger: Logger): void {
  keyring.watch((keyHash, after, before) => {
    const key = after ?? before;
    // A new replica's first read of Redis brings every key, and none of them is news.
    if (!key || stores.hasLoaded?.() === false) return;
    const change = !after ? "revoked" : before ? "updated" : "created";
    const settings = after && before && changedSettings(before.client, after.client);
    const fields = { change, client: key.client.id, role: key.role, fingerprint: fingerprintOf(keyHash), settings };
    logger.info(fields, `A key was ${change}.`);
  });
}

function changedSettings(before: KeyRecord["client"], after: KeyRecord["client"]): string[] {
  const names = Object.keys({ ...before, ...after }) as (keyof KeyRecord["client"])[];
  return names.filter((name) => !isDeepStrictEqual(before[name], after[name])).sort();
}
