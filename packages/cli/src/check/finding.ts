import type { Network } from "@turnpike/accounts";
import type { Limits, Timeouts } from "@turnpike/core";

export interface Finding {
  readonly step: string;
  /** With a `warning` the account works, though not at its best. */
  readonly result: "ok" | "warning" | "failed" | "skipped";
  readonly detail: string;
}

export interface ProbeContext {
  readonly network: Network;
  readonly timeouts: Timeouts;
  readonly limits: Limits;
}
