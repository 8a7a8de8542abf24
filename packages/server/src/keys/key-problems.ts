import type { Config } from "@turnpike/config";
import { type Client, canPriceBudgets } from "@turnpike/core";

export interface KeyProblem {
  /** Whether the key is of no use until this is mended. */
  readonly refuses: boolean;
  /** The key's holder may read it, so it names nothing else that the config has. */
  readonly message: string;
}

/** What a generated key relies on that has left the config since the key was made. */
export function keyProblems({ team, accounts = [], budgets = [] }: Client, config: Config): KeyProblem[] {
  const problems: KeyProblem[] = [];
  const lacks = (what: string, section: string, refuses: boolean): void => {
    const message = `This key needs ${what}, which the config no longer has. Put it back in "${section}", or replace the key.`;
    problems.push({ refuses, message });
  };
  if (team !== undefined && !config.teams?.some(({ id }) => id === team)) lacks(`the team "${team}"`, "teams", true);
  const gone = accounts.filter((name) => !config.accounts.some(({ id }) => id === name));
  if (gone.length > 0) lacks(`the account "${gone.join('", "')}"`, "accounts", gone.length === accounts.length);
  if (budgets.some(({ cost }) => cost !== undefined) && !canPriceBudgets(config)) {
    lacks("a price for its budget in money", "prices", true);
  }
  return problems;
}
