import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { AccountOptions } from "@turnpike/config";
import { defaultStateDir } from "@turnpike/config";
import { type LoadedConfig, loadConfig } from "@turnpike/server";
import { parseDocument } from "yaml";
import { type ConfigOption, DEFAULT_CONFIG_FILE, findConfigFile } from "../find-config.js";
import { codexLogin } from "../setup/codex-login.js";
import { loginAccount } from "../setup/find-accounts.js";
import { writeFirstConfig } from "../setup/first-config.js";

export async function login(id: string, flags: ConfigOption & { readonly deviceAuth?: boolean }): Promise<void> {
  const file = findConfigFile(flags) ?? DEFAULT_CONFIG_FILE;
  const config = await configIn(file);
  const args = flags.deviceAuth ? ["--device-auth"] : [];
  const known = config?.accounts.find((account) => account.id === id);
  if (known) {
    if (known.kind !== "codex" || !known.authFile)
      throw new Error(`The account "${id}" uses a key, not a login. Choose another id.`);
    await codexLogin(known.authFile, args);
    return console.log(`Renewed "${id}" in ${known.authFile}. Send a running gateway SIGHUP to use it at once.`);
  }

  if (!/^\w[\w.@+-]*$/.test(id)) throw new Error("The id names a file. Use letters, digits and any of . _ @ + -");
  const authFile = unusedFile(join(config?.stateDir ?? defaultStateDir(process.env), "logins", id));
  await codexLogin(authFile, args);
  const account = loginAccount(id, authFile);
  // A login can take minutes, in which another may have written the config or added this id.
  if (!existsSync(file)) return writeFirstConfig(file, [account]);
  await addAccount(file, account).catch(({ code, message }) => {
    throw new Error(
      `The login is saved, but ${file} cannot be changed (${code ?? message}). Add this account: ${JSON.stringify(account)}`,
    );
  });
  console.log(`Added "${id}" to ${file}. Its login is in ${authFile}.`);
  const rivals = config?.accounts.filter(({ kind, priority = 0 }) => kind !== "codex" && priority <= 0) ?? [];
  if (rivals.length > 0) {
    console.log(`To use it before ${rivals.map((rival) => rival.id).join(" and ")}, give each of those "priority: 1".`);
  }
}

async function configIn(file: string): Promise<LoadedConfig["config"] | undefined> {
  return existsSync(file) ? (await loadConfig(file, { withoutSecrets: true })).config : undefined;
}

/** Another config may share the state folder, and have a login of the same name. */
function unusedFile(stem: string, copy = 1): string {
  const file = copy === 1 ? `${stem}.json` : `${stem}-${copy}.json`;
  return existsSync(file) ? unusedFile(stem, copy + 1) : file;
}

/** Keeps the file's comments, and its values as they were typed. */
async function addAccount(file: string, account: AccountOptions): Promise<void> {
  const known = (await configIn(file))?.accounts.find(({ id }) => id === account.id);
  if (known?.authFile === account.authFile) return;
  if (known) throw new Error("it now has another account with that id");
  const text = new TextDecoder().decode(await readFile(file));
  const isJson = file.endsWith(".json");
  const document = parseDocument(text, isJson ? {} : { schema: "failsafe" });
  document.addIn(["accounts"], document.createNode(account));
  await writeFile(file, isJson ? `${JSON.stringify(document, null, 2)}\n` : document.toString({ lineWidth: 0 }));
}
