import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { AccountOptions } from "@turnpike/config";

/** The accounts that this environment has credentials for. A key is named by its variable, and never copied. */
export function findAccounts(env: NodeJS.ProcessEnv): AccountOptions[] {
  const accounts: AccountOptions[] = [];
  const reference = (name: string): string => `\${${name}}`;
  if (env.OPENAI_API_KEY) {
    accounts.push({
      id: "openai",
      kind: "openai",
      baseUrl: env.OPENAI_BASE_URL || undefined,
      apiKey: reference("OPENAI_API_KEY"),
    });
  }
  if (env.AZURE_OPENAI_API_KEY && env.AZURE_OPENAI_ENDPOINT) {
    const baseUrl = env.AZURE_OPENAI_ENDPOINT.replace(/(\/openai(\/v1)?)?\/*$/, "/openai/v1");
    accounts.push({ id: "azure", kind: "azure", baseUrl, apiKey: reference("AZURE_OPENAI_API_KEY") });
  }
  const authFile = resolve(env.CODEX_HOME || join(homedir(), ".codex"), "auth.json");
  if (existsSync(authFile)) accounts.push({ id: "codex", kind: "codex", authFile });
  return accounts;
}
