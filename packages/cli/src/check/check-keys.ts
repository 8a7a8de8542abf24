import type { Stores } from "@turnpike/core";
import { fingerprintOf, Keyring, keyProblems, type LoadedConfig } from "@turnpike/server";

export interface KeyFinding {
  readonly id: string;
  readonly fingerprint: string;
  readonly result: "failed" | "warning";
  readonly detail: string;
}

/** One finding for each thing that a generated key needs and the config lacks. */
export function checkKeys(config: LoadedConfig["config"], stores: Stores): KeyFinding[] {
  return new Keyring(stores).list().flatMap(({ client, keyHash }) =>
    keyProblems(client, config).map(({ refuses, message }) => ({
      id: client.id,
      fingerprint: fingerprintOf(keyHash),
      result: refuses ? "failed" : "warning",
      detail: message,
    })),
  );
}
