import { existsSync } from "node:fs";
import { type ConfigOption, DEFAULT_CONFIG_FILE, findConfigFile } from "../find-config.js";
import { findAccounts } from "../setup/find-accounts.js";
import { writeFirstConfig } from "../setup/first-config.js";

export async function init(flags: ConfigOption & { readonly force?: boolean }): Promise<void> {
  const file = findConfigFile(flags) ?? DEFAULT_CONFIG_FILE;
  if (existsSync(file) && !flags.force) throw new Error(`${file} is already there. Add --force to replace it.`);
  const accounts = findAccounts(process.env);
  if (accounts.length === 0) {
    throw new Error(
      "No credentials were found. Set OPENAI_API_KEY, or AZURE_OPENAI_API_KEY and AZURE_OPENAI_ENDPOINT, " +
        'or run "turnpike login" for a ChatGPT account.',
    );
  }
  await writeFirstConfig(file, accounts, flags.force);
}
