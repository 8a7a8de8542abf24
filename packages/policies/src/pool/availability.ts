import { type Account, hasInput, type Turn } from "@turnpike/core";
import type { Cooldown } from "./account-health.js";
import type { Candidate } from "./selection-strategy.js";

const USABLE_IN_ORDER = ["ready", "resting", "cooling"] as const;

/** How one account stands for one turn, at this moment. */
export interface Availability extends Candidate {
  readonly state: (typeof USABLE_IN_ORDER)[number] | Cooldown["state"] | "full" | "paused" | "off";
  readonly hold: Cooldown | undefined;
}

/** Whether the account may ever serve this turn. */
export function isEligible(account: Account, { client, call, request, placement }: Turn): boolean {
  if (placement?.only?.(account) === false) return false;
  if (client.accounts && !client.accounts.includes(account.id)) return false;
  // The ChatGPT backend is not known to count tokens, and a refusal there would put the account out of use.
  if (call.kind === "input_tokens" && account.kind === "codex" && !account.stores) return false;
  return !account.models || !hasInput(call) || account.models.includes(request.model);
}

/** The healthiest of the accounts that can take a turn. A cooldown or a rest puts one last, and never empties the pool. */
export function healthiest(standings: readonly Availability[]): Availability[] {
  for (const wanted of USABLE_IN_ORDER) {
    const found = standings.filter(({ state }) => state === wanted);
    if (found.length > 0) return found;
  }
  return [];
}
