import { compose, type Policy, type RoutedTurn, type Timeouts } from "@turnpike/core";
import { completedGate, failOnSilence, noReplayAfterOutput } from "../chain/placed-operators.js";
import type { AccountPool } from "../pool/account-pool.js";
import { readQuota } from "../pool/read-quota.js";
import { emulateControls } from "./emulate-controls.js";
import { excuseSuspension } from "./excuse-suspension.js";

export interface AttemptOptions {
  /** Is told of the quota that the upstream reports. */
  readonly pool?: AccountPool | undefined;
  readonly timeouts?: Partial<Timeouts> | undefined;
  /** Whether the transport sends a client's interrupts and steers upstream, as a WebSocket does. Default: no. */
  readonly passedOn?: boolean | undefined;
}

/**
 * All that belongs around a transport, in the right order: the commit, the gate, the timers and the answers to a
 * client's later frames.
 *
 * @example compose(recoverFirstFrame(), selectAccount(pool), attempt({ pool }))(sseTransport())
 */
export function attempt({ pool, timeouts = {}, passedOn = false }: AttemptOptions = {}): Policy<RoutedTurn> {
  const { keepaliveMs } = timeouts;
  return compose<RoutedTurn>(
    noReplayAfterOutput(keepaliveMs === undefined ? {} : { holdMs: keepaliveMs }),
    excuseSuspension(),
    ...(pool ? [readQuota(pool)] : []),
    completedGate(),
    failOnSilence(timeouts),
    emulateControls({ passedOn }),
  );
}
