import { generates, hasConversation, summarizeModel, type Turn } from "@turnpike/core";

/** What an upstream limits separately, and so what a failure is evidence about. */
export interface Scope {
  /** Any call but a create or a compaction has its kind here, such as `retrieve calls` or `search calls to x`. */
  readonly model: string;
  /** The request's `service_tier`, unless it is the standard one. */
  readonly tier: string | undefined;
  /** Such a call has permissions and limits of its own, so its refusal never stands for the whole account. */
  readonly isSideCall?: true;
}

export function scopeOf({ call, request }: Turn): Scope {
  if (!generates(call)) return { model: `${call.kind} calls`, tier: undefined, isSideCall: true };
  const model = summarizeModel(request.model);
  if (!hasConversation(call)) return { model: `${call.kind} calls to ${model}`, tier: undefined, isSideCall: true };
  const tier = request.get("service_tier");
  const isSpecial = typeof tier === "string" && tier !== "auto" && tier !== "default";
  return { model, tier: isSpecial ? summarizeModel(tier) : undefined };
}

/** Whether a cooldown applies to turns of this scope. One without a model is on the whole account. */
export function covers(
  cooldown: { readonly model?: string | undefined; readonly tier?: string | undefined },
  scope: Scope,
): boolean {
  return cooldown.model === undefined || (cooldown.model === scope.model && cooldown.tier === scope.tier);
}
