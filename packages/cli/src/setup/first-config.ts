import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { AccountOptions } from "@turnpike/config";
import { ConfigError } from "@turnpike/config";
import { hashKey } from "@turnpike/core";
import { clientSettings } from "@turnpike/core/client-settings";
import { checkConfig, newKey } from "@turnpike/server";
import { inheritOwner, makeFolder } from "@turnpike/stores";
import { parse, stringify } from "yaml";
import { DEFAULT_ADDRESS, urlOf } from "../address.js";
import { DEFAULT_CONFIG_FILE } from "../find-config.js";
import { KEY_PRIORITY } from "./find-accounts.js";

const MODEL_FOR_CLAUDE = "gpt-5.4";

/** Writes a commented config with these accounts and one new client key, and says how to go on. */
export async function writeFirstConfig(
  file: string,
  accounts: readonly AccountOptions[],
  replace = false,
): Promise<void> {
  const key = newKey("client");
  const text = configText(accounts, hashKey(key));
  checkConfig(
    () => parse(text),
    dirname(file),
    process.env,
    (problems) => new ConfigError(problems),
  );
  makeFolder(dirname(file));
  const isNew = !existsSync(file);
  const content = file.endsWith(".json") ? `${JSON.stringify(parse(text), null, 2)}\n` : text;
  await writeFile(file, content, { flag: replace ? "w" : "wx", mode: 0o600 });
  if (isNew) inheritOwner(file);
  console.log(nextSteps(file, accounts, key));
}

function configText(accounts: readonly AccountOptions[], keyHash: string): string {
  return `# Turnpike's config. "turnpike check" tries it, and a running gateway reloads it when it changes.
# \${NAME} is read from the environment, and paths start at this file's folder.

listen: ${DEFAULT_ADDRESS.host}:${DEFAULT_ADDRESS.port}

# The pool. When one account fails or is spent, a turn moves to the next. Each may have:
#   priority: 1            lower goes first (default: 0)
#   transport: websocket   gives HTTP clients cached sockets too (default: auto)
#   maxConcurrent: 64
${stringify({ accounts }, { lineWidth: 0 })}
# Who may call. Only the key's hash is kept here. "turnpike keys create ID" makes more keys.
clients:
  - id: me
    keyHash: "${keyHash}"
    # tokensPerDay: 5000000

# Costs, and budgets in money, go by bundled list prices in US dollars. Your own prices come first.
listPrices: true

# Claude Code asks for Claude's models by name. This serves them with one of yours.
models: [{ match: "claude-*", use: ${MODEL_FOR_CLAUDE} }]

# timeouts: { connect: 15s, firstEvent: 60s, idle: 10m, turn: 60m }
# plugins: [{ module: ./my-policy.js }]
`;
}

function explainOrder(accounts: readonly AccountOptions[]): string {
  const keys = accounts.filter(({ priority }) => priority === KEY_PRIORITY).map(({ id }) => id);
  if (keys.length === 0 || keys.length === accounts.length) return "";
  return `\nYour ChatGPT subscription goes first. Turns go to ${keys.join(" or ")}, and are billed by the token, only when it cannot serve them. To change that, edit "priority".`;
}

function nextSteps(file: string, accounts: readonly AccountOptions[], key: string): string {
  const steps = clientSettings(urlOf(DEFAULT_ADDRESS), key).map(
    ({ advice, text }, index) => `${index + 2}. ${advice}:\n\n${text}`,
  );
  return `Wrote ${file} with: ${accounts.map(({ id }) => id).join(", ")}.${explainOrder(accounts)}

1. Start the gateway:

turnpike serve${file === DEFAULT_CONFIG_FILE ? "" : ` --config ${JSON.stringify(file)}`}

${steps.join("\n\n")}`;
}
