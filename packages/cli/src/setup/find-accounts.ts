import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { holdsLogin } from "@turnpike/accounts";
import type { AccountOptions } from "@turnpike/config";

/** A subscription is paid for already, so a key that is billed by the token comes after it, and after any added later. */
export const KEY_PRIORITY = 1;

/** The account for a ChatGPT login. It has the default priority, which is ahead of `KEY_PRIORITY`. */
export function loginAccount(id: string, authFile: string): AccountOptions {
  return { id, kind: "codex", authFile, transport: "websocket" };
}

/** The accounts that this environment has credentials for. A key is named by its variable, and never copied. */
export function findAccounts(env: NodeJS.ProcessEnv): AccountOptions[] {
  const accounts: AccountOptions[] = [];
  const keyIn = (name: string): Partial<AccountOptions> => ({ apiKey: `\${${name}}`, priority: KEY_PRIORITY });
  const authFile = resolve(env.CODEX_HOME || join(homedir(), ".codex"), "auth.json");
  if (existsSync(authFile)) {
    accounts.push({ ...loginAccount("codex", authFile), priority: holdsLogin(authFile) ? undefined : KEY_PRIORITY });
  }
  if (env.OPENAI_API_KEY) {
    const baseUrl = env.OPENAI_BASE_URL || undefined;
    // Most compatible servers have no WebSocket endpoint.
    const transport = !baseUrl || /^https:\/\/([\w-]+\.)?api\.openai\.com\//.test(baseUrl) ? "websocket" : undefined;
    accounts.push({ id: "openai", kind: "openai", baseUrl, ...keyIn("OPENAI_API_KEY"), transport });
  }
  if (env.AZURE_OPENAI_API_KEY && env.AZURE_OPENAI_ENDPOINT) {
    const baseUrl = env.AZURE_OPENAI_ENDPOINT.replace(/(\/openai(\/v1)?)?\/*$/, "/openai/v1");
    accounts.push({ id: "azure", kind: "azure", baseUrl, ...keyIn("AZURE_OPENAI_API_KEY"), transport: "websocket" });
  }
  return accounts;
}
