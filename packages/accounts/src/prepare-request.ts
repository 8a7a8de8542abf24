import { type Account, hasConversation, hasInput } from "@turnpike/core";
import type { AccountSettings } from "./account-settings.js";
import { applyCodexRules } from "./codex-body.js";

/** Makes an account's `prepare`. A request that no rule applies to is returned as it is. */
export function requestPreparer(
  settings: AccountSettings,
  dropFields: readonly string[],
  isCodexBackend: boolean,
): Account["prepare"] {
  const upstreamNames = new Map(Object.entries({ ...settings.modelNames, ...settings.deployments }));
  const removals = Object.fromEntries(dropFields.map((field) => [field, undefined]));
  return (request, call) => {
    if (!hasInput(call)) return request;
    const model = upstreamNames.get(request.model);
    if (!hasConversation(call)) return model === undefined ? request : request.with({ model });
    const prepared = request.with(model === undefined ? removals : { ...removals, model });
    return isCodexBackend ? applyCodexRules(prepared, call) : prepared;
  };
}
