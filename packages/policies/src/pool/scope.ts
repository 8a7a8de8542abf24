import { generates, summarizeModel, type Turn } from "@turnpike/core";

/** What an upstream limits separately, and so what a failure is evidence about. */
export interface Scope {
  /** A call that runs no model has its kind here, such as `retrieve calls`. */
  readonly model: string;
  /** The request's `service_tier`, unless it is the standard one. */
  readonly tier: string | undefined;
}

export function scopeOf({ call, request }: Turn): Scope {
  if (!generates(call)) return { model: `${call.kind} calls`, tier: undefined };
  const tier = request.get("service_tier");
  const isSpecial = typeof tier === "string" && tier !== "auto" && tier !== "default";
  return { model: summarizeModel(request.model), tier: isSpecial ? summarizeModel(tier) : undefined };
}

/** Whether a cooldown applies to turns of this scope. One without a model is on the whole account. */
export function covers(
  cooldown: { readonly model?: string | undefined; readonly tier?: string | undefined },
  scope: Scope,
): boolean {
  return cooldown.model === undefined || (cooldown.model === scope.model && cooldown.tier === scope.tier);
}
