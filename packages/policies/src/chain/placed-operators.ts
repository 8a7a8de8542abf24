// The operators whose place in a chain matters, as they are exported. As the chain is built, each adds what is missing
// inside it, and refuses an order in which one of them could not do its job.
import {
  type AnyTurnPolicy,
  forAnyTurn,
  type Handler,
  type OwnerStore,
  type Policy,
  partsOf,
  type Turn,
  withParts,
} from "@turnpike/core";
import { admit as admitAlone } from "../admission/admit.js";
import { completedGate as completedGateAlone } from "../attempt/completed-gate.js";
import { failOnSilence as failOnSilenceAlone } from "../attempt/fail-on-silence.js";
import { noReplayAfterOutput as noReplayAlone } from "../attempt/no-replay-after-output.js";
import { ensureOwnership, ownersInMemory } from "../history/ensure-ownership.js";
import { ownStoredResponses as ownAlone } from "../history/own-stored-responses.js";
import { repair as repairAlone } from "../needs/repair.js";
import type { AccountPool } from "../pool/account-pool.js";
import { selectAccount as selectAccountAlone } from "../pool/select-account.js";
import { recoverFirstFrame as recoverAlone } from "../recovery/recover-first-frame.js";
import { observe as observeAlone } from "../usage/observe.js";

/** Each lists operators from the outermost in, and says what any other order would do. */
const ORDERS = [
  { names: ["recoverFirstFrame", "selectAccount", "noReplayAfterOutput", "failOnSilence"], harm: "turn failover off" },
  { names: ["ownStoredResponses", "selectAccount"], harm: "hide stored responses from their owners" },
  { names: ["selectAccount", "repair"], harm: "leave it without an account" },
];

/** By pool, so that they outlast a rebuild of the chain as the pool does. */
const fallbackOwners = new WeakMap<AccountPool, OwnerStore>();

/** It can be given its turn type, or take it from the chain. */
type Flexible<Operator extends (...options: never[]) => unknown> = <T extends Turn = Turn>(
  ...options: Parameters<Operator>
) => AnyTurnPolicy<T>;

export const observe: typeof observeAlone = (...options) => placed("observe", observeAlone(...options));

export const admit: typeof admitAlone = (...options) => placed("admit", admitAlone(...options));

export const ownStoredResponses: typeof ownAlone = (owners) => placed("ownStoredResponses", ownAlone(owners));

export const repair: typeof repairAlone = () => placed("repair", repairAlone());

export const recoverFirstFrame: typeof recoverAlone = (...options) =>
  placed("recoverFirstFrame", recoverAlone(...options));

export const selectAccount: typeof selectAccountAlone = (pool, ...options) => {
  const owners = fallbackOwners.get(pool) ?? ownersInMemory();
  fallbackOwners.set(pool, owners);
  const select = selectAccountAlone(pool, ...options);
  return placed("selectAccount", (next) => ensureOwnership(owners)(select(gated(next))));
};

/**
 * Makes one attempt safe to replace until it has output, and impossible to repeat after that. It holds the preamble
 * back, counts the sends, and commits the turn at its first output. Place it around each transport.
 */
export const noReplayAfterOutput: Flexible<typeof noReplayAlone> = (...options) => {
  const noReplay = noReplayAlone(...options);
  return forAnyTurn(placed("noReplayAfterOutput", (next) => noReplay(gated(next))));
};

/** Lets exactly one terminal event through, makes every other ending a failure, and fills an empty `output`. */
export const completedGate: Flexible<typeof completedGateAlone> = (...options) =>
  forAnyTurn(placed("completedGate", completedGateAlone(...options)));

/** The first-event and idle timers of one attempt. Place it inside `noReplayAfterOutput`. */
export const failOnSilence: Flexible<typeof failOnSilenceAlone> = (...options) =>
  forAnyTurn(placed("failOnSilence", failOnSilenceAlone(...options)));

/** Without the gate, an upstream's `error` event would pass for an answer, and no other account would be tried. */
function gated<T extends Turn>(next: Handler<T>): Handler<T> {
  return partsOf(next).includes("completedGate") ? next : completedGate<T>()(next);
}

function placed<In, Out>(name: string, policy: Policy<In, Out>): Policy<In, Out> {
  return (next) => {
    for (const { names, harm } of ORDERS) {
      const outer = partsOf(next).find((part) => names.includes(part) && names.indexOf(part) < names.indexOf(name));
      if (outer) throw new Error(`${name}() is outside ${outer}(), which would ${harm}. List it after ${outer}().`);
    }
    if (name === "noReplayAfterOutput" && partsOf(next).includes(name))
      throw new Error("The chain has noReplayAfterOutput() twice. attempt() includes it: keep one of them.");
    const handler = policy(next);
    return withParts((turn) => handler(turn), next, name);
  };
}
