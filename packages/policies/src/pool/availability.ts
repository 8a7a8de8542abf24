import { type Account, type AccountCooldown, type AccountState, hasInput, type Turn } from "@turnpike/core";
import type { Candidate } from "./selection-strategy.js";

/** Whether one account can take one turn, at this moment. */
export interface Availability extends Candidate {
  /** It is also `rate_limited` while the turns that waited out a limit are let back a few at a time. */
  readonly state: AccountState | "full";
  /** The cooldown that covers this turn's model and tier. */
  readonly cooldown: AccountCooldown | undefined;
  /** What is left of that cooldown, or 0. */
  readonly cooldownMs: number;
  /** It said lately that it lacks this model, or it is out of use on evidence that is in doubt. It may still serve. */
  readonly isLastResort: boolean;
  readonly isReachable: boolean;
  /** How long every try on it has been failing, or 0. */
  readonly failingMs: number;
}

/** Whether the account may ever serve this turn. */
export function isEligible(account: Account, { client, call, request, placement }: Turn): boolean {
  if (client.accounts && !client.accounts.includes(account.id)) return false;
  if (placement?.only?.(account) === false) return false;
  // The ChatGPT backend is not known to count tokens, and a refusal there would put the account out of use.
  if (call.kind === "input_tokens" && account.kind === "codex" && !account.stores) return false;
  return !account.models || !hasInput(call) || account.models.includes(request.model);
}
