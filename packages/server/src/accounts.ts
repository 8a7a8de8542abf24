import { type AccountContext, createAccount } from "@turnpike/accounts";
import type { Config } from "@turnpike/config";
import { type Problem, throwIfAny } from "@turnpike/config";
import type { Account } from "@turnpike/core";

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
