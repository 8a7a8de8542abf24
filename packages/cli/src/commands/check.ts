import { createNetwork } from "@turnpike/accounts";
import { ConfigError, limitsOf, timeoutsOf } from "@turnpike/config";
import type { Stores } from "@turnpike/core";
import { createAccounts, type LoadedConfig } from "@turnpike/server";
import { from, lastValueFrom, mergeMap } from "rxjs";
import { checkKeys, type KeyFinding } from "../check/check-keys.js";
import { configuredModels } from "../check/choose-model.js";
import type { Finding } from "../check/finding.js";
import { probeAccount } from "../check/probe-account.js";
import { LIVE_NOTICE, probeLive } from "../check/probe-live.js";
import { type ConfigOption, findConfigFile, readConfig } from "../find-config.js";
import { formatJson, formatTable } from "../output/table.js";
import { stderrLogger, withState } from "../with-state.js";

const PROBES_AT_ONCE = 8;

interface CheckFlags extends ConfigOption {
  readonly offline?: boolean;
  /** A string names the model. */
  readonly live?: true | string;
  readonly json?: boolean;
}

interface AccountReport {
  readonly id: string;
  readonly findings: readonly Finding[];
}

export async function check(flags: CheckFlags): Promise<never> {
  let accounts: AccountReport[];
  let keys: KeyFinding[];
  try {
    const loaded = await readConfig(findConfigFile(flags));
    const { host } = await loaded.checked({ logger: stderrLogger });
    await host.close?.();
    // A probe may refresh a login, which takes the same lock as a running gateway does.
    ({ accounts, keys } = await withState(loaded.config, async (stores) => ({
      accounts: await probeAll(loaded.config, stores, flags),
      keys: checkKeys(loaded.config, stores),
    })).catch((error) => Promise.reject(loaded.locate(error))));
  } catch (error) {
    if (flags.json && error instanceof ConfigError) console.log(formatJson({ ok: false, problems: error.problems }));
    throw error;
  }
  const found = [...accounts.flatMap(({ findings }) => findings), ...keys];
  const ok = !process.exitCode && found.every(({ result }) => result !== "failed");
  if (flags.json) console.log(formatJson({ ok, accounts, keys }));
  else {
    const rows = accounts.flatMap(({ id, findings }) =>
      findings.map(({ step, result, detail }) => [id, step, result, detail]),
    );
    console.log(`The config is valid, with ${accounts.length} ${accounts.length === 1 ? "account" : "accounts"}.`);
    if (rows.length > 0) console.log(`\n${formatTable(["ACCOUNT", "STEP", "RESULT", "DETAIL"], rows)}`);
    const keyRows = keys.map(({ id, fingerprint, result, detail }) => [id, fingerprint, result, detail]);
    if (keyRows.length > 0) console.log(`\n${formatTable(["KEY", "FINGERPRINT", "RESULT", "DETAIL"], keyRows)}`);
  }
  // A plug-in's timer or socket must not keep the process alive.
  return new Promise(() => process.stdout.write("", () => process.exit(ok ? 0 : 1)));
}

async function probeAll(
  config: LoadedConfig["config"],
  { locks }: Stores,
  { offline, live }: CheckFlags,
): Promise<AccountReport[]> {
  const timeouts = timeoutsOf(config);
  const network = createNetwork({ connectTimeoutMs: timeouts.connectMs });
  const context = { network, timeouts, limits: limitsOf(config) };
  const accounts = createAccounts(config, { network, locks, logger: stderrLogger, env: process.env });
  const reports: AccountReport[] = accounts.map(({ id }) => ({ id, findings: [] }));
  if (offline) return reports;
  if (live) console.error(LIVE_NOTICE);
  const probes = mergeMap(async (account: (typeof accounts)[number], index) => {
    const findings = await probeAccount(account, context);
    const models = typeof live === "string" ? [live] : configuredModels(config.accounts[index]);
    if (live) findings.push(...(await probeLive(account, findings, models, context)));
    reports[index] = { id: account.id, findings };
  }, PROBES_AT_ONCE);
  await lastValueFrom(from(accounts).pipe(probes));
  return reports;
}
