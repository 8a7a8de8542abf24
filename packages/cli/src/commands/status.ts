import { setTimeout as sleep } from "node:timers/promises";
import { hashKey, type Stores } from "@turnpike/core";
import { type AccountList, type AccountView, printable } from "@turnpike/ops";
import { Keyring, type LoadedConfig } from "@turnpike/server";
import { DEFAULT_ADDRESS, urlOf } from "../address.js";
import { type ConfigOption, readConfigWithoutSecrets } from "../find-config.js";
import { type Cell, formatJson, formatTable } from "../output/table.js";
import { stderrLogger, withState } from "../with-state.js";

const ANSWER_TIMEOUT_MS = 10_000;
/** For a running gateway to notice a new key in the state. */
const PICK_UP_MS = 3000;
const BORROWED_KEY_TTL_MS = 30_000;

type Status = AccountList & { readonly url: string };

export async function status(flags: ConfigOption & { readonly url?: string; readonly json?: boolean }): Promise<void> {
  const found = await fetchStatus(flags);
  const { accounts, health } = found;
  const header = ["ACCOUNT", "KIND", "PRIORITY", "STATE", "RUNNING", "QUOTA USED", "DETAIL"];
  console.log(flags.json ? formatJson(found) : formatTable(header, accounts.map(toRow)));
  if (!health.canServe) throw new Error(`The gateway cannot serve turns. ${printable(health.summary)}`);
  if (!flags.json) console.log(`\nServing turns. ${printable(health.summary)}`);
}

async function fetchStatus(flags: ConfigOption & { readonly url?: string }): Promise<Status> {
  const given = flags.url?.replace(/^(?!https?:\/\/)/, "http://").replace(/(\/v1|\/admin)?\/*$/, "");
  const ownKey = process.env.TURNPIKE_ADMIN_KEY?.trim();
  if (given && ownKey) return read(given, await ask(given, ownKey));

  const config = await readConfigWithoutSecrets(flags);
  const { host, port } = config.admin?.listen ?? config.listen ?? DEFAULT_ADDRESS;
  if (!given && port === 0) throw new Error("The config leaves the port to chance. Give the address with --url.");
  const url = given ?? urlOf({ host: host === "0.0.0.0" ? "127.0.0.1" : host === "::" ? "::1" : host, port });
  const key = ownKey || config.admin?.key;
  return read(url, await (key ? ask(url, key) : askWithBorrowedKey(url, config)));
}

/** Only the hash of a generated admin key is kept. Whoever can write the state may make a key anyway, so this does. */
function askWithBorrowedKey(url: string, config: LoadedConfig["config"]): Promise<Response> {
  const borrowAndAsk = async (stores: Stores): Promise<Response> => {
    const keyring = new Keyring(stores);
    const key = keyring.create("admin", { id: "turnpike status" }, BORROWED_KEY_TTL_MS);
    try {
      for (const giveUpAt = performance.now() + PICK_UP_MS; ; await sleep(100)) {
        const response = await ask(url, key);
        if (response.status !== 401 || performance.now() > giveUpAt) return response;
      }
    } finally {
      keyring.revoke(hashKey(key));
    }
  };
  // The exit code is about the gateway, which serves without Redis.
  return withState(config, borrowAndAsk, stderrLogger);
}

function ask(url: string, key: string): Promise<Response> {
  const init = { headers: { authorization: `Bearer ${key}` }, signal: AbortSignal.timeout(ANSWER_TIMEOUT_MS) };
  return fetch(`${url}/admin/api/accounts`, init).catch((error) => {
    throw new Error(`No gateway answers at ${url} (${error.cause?.code ?? error.name}). Start it, or give --url.`);
  });
}

async function read(url: string, response: Response): Promise<Status> {
  if (response.status === 401)
    throw new Error(`The gateway at ${url} refused the admin key. Set TURNPIKE_ADMIN_KEY to its key.`);
  const body = (await response.json().catch(() => null)) as Partial<AccountList> | null;
  if (body?.accounts && body.health) return { url, accounts: body.accounts, health: body.health };
  if (body?.accounts) throw new Error(`The gateway at ${url} is older than this command. Restart it.`);
  throw new Error(`${url} answered ${response.status}, and has no admin API. Give the admin address with --url.`);
}

function toRow(account: AccountView): Cell[] {
  const { id, kind, priority, condition, inFlight, quota, cooldowns, lastFailure } = account;
  const time = (at: number): string => `${new Date(at).toISOString().slice(0, 19)}Z`;
  const words = (...parts: (string | number | undefined)[]): string => parts.filter(Boolean).join(" ");
  const detail = cooldowns.map(({ model, tier, cause, until }) => words(model, tier, cause, "until", time(until)));
  if (lastFailure && condition !== "ready") {
    detail.push(words("last failure", lastFailure.reason, lastFailure.status, "at", time(lastFailure.at)));
  }
  if (account.socketsBlocked) detail.push("WebSockets blocked, using SSE");
  const used = quota.map(({ model, name, usedPercent }) => words(model, name, `${Math.round(usedPercent)}%`));
  return [id, kind, priority, condition, inFlight, used.join(", "), detail.join("; ")];
}
