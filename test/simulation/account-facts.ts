import { generates } from "@turnpike/core";
import { TOO_MUCH_FOR_ACCOUNT } from "./faults.js";
import { limitedModel, type SimAccount, type SimTurn, type World } from "./world.js";

// What the simulation's own record says of whether an account could take a turn.

/** How long after a rate limit the pool may still let turns through one by one. */
const PACED_MS = 10_000;

export function isEligible({ disabled, removed, plan }: SimAccount, { session, call }: SimTurn): boolean {
  const lacksModel = (plan.models as readonly string[] | undefined)?.includes(session.model) === false;
  return !disabled && !removed && !(lacksModel && generates(call));
}

/** A fault that passes, or that a repair or the other transport gets round, does not put an account out. */
export function isOut(world: World, account: SimAccount, turn: SimTurn): boolean {
  if (!isEligible(account, turn) || account.outUntil > world.clock.now) return true;
  if ((account.outUntilByModel.get(limitedModel(turn)) ?? 0) > world.clock.now) return true;
  if (world.lacksFile(account, turn)) return true;
  if ((mayBeForgotten(world, turn) || !generates(turn.call)) && account.id !== turn.parent?.accountId) return true;
  return turn.sends.some(({ account: tried, fault }, index) => {
    const wasNeedless = turn.sends[index - 1]?.fault === "deflateRefused";
    return (
      tried === account &&
      (fault === "forbidden" ||
        fault === "noSuchModel" ||
        TOO_MUCH_FOR_ACCOUNT.includes(fault) ||
        (fault === "httpRefused" && !wasNeedless))
    );
  });
}

export function isBusy({ clock: { now } }: World, { inFlight, limitedUntil, plan }: SimAccount): boolean {
  return inFlight >= plan.maxConcurrent || now < limitedUntil + (inFlight > 0 ? PACED_MS : 0);
}

/** Whether it could serve the turn, and nothing that it has done gives the gateway cause to doubt that. */
export function isSound(world: World, account: SimAccount, turn: SimTurn): boolean {
  return !isOut(world, account, turn) && !world.sends.some((send) => send.account === account && send.fault);
}

/** Once an account has refused a session's items or file, the session waits out the brief limits of its first choice. */
export function mayBeTiedToAccount({ turns }: World, { session }: SimTurn): boolean {
  return (
    session.fileOn !== undefined ||
    [...turns.values()].some((other) => other.session.client === session.client && other.session.hadReasoningRejected)
  );
}

/** Such an account is asked again only when no other is worth waiting for. */
export function hasLackedModel({ turns }: World, account: SimAccount, { session }: SimTurn): boolean {
  return [...turns.values()].some(
    (other) =>
      other.session.model === session.model &&
      other.sends.some((send) => send.account === account && send.fault === "noSuchModel"),
  );
}

/** Whether history need not hold the parent, which leaves only the socket or account that made it. */
export function mayBeForgotten({ schedule }: World, { parent, session }: SimTurn): boolean {
  return parent !== undefined && (schedule.historyBytes < 1_000_000 || (session.via === "http" && !session.store));
}
