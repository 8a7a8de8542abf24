import { type AccountContext, createAccount } from "@turnpike/accounts";
import type { Account } from "@turnpike/core";
import { type Problem, throwIfAny } from "./config/config-error.js";
import type { Config } from "./config/config-schema.js";

/** @throws ConfigError that names every account whose files or settings cannot be used. */
export function createAccounts({ accounts }: Config, context: AccountContext): Account[] {
  const problems: Problem[] = [];
  const created = accounts.flatMap((settings, index) => {
    try {
      return createAccount(settings, context);
    } catch (error) {
      problems.push({ path: ["accounts", index], message: `cannot be used. ${(error as Error).message}` });
      return [];
    }
  });
  throwIfAny(problems);
  return created;
}
