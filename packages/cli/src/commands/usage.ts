import { priceBasis, type UsageQuery } from "@turnpike/core";
import { USAGE_SUMS, usageCsv, usageRows } from "@turnpike/ops";
import { type ConfigOption, readConfigWithoutSecrets } from "../find-config.js";
import { formatJson, formatTable } from "../output/table.js";
import { withState } from "../with-state.js";

interface UsageFlags extends ConfigOption, UsageQuery {
  readonly json?: boolean;
  readonly csv?: boolean;
}

export async function usage(flags: UsageFlags): Promise<void> {
  const { by, from, to } = flags;
  if (from && to && from > to) throw new Error(`--from ${from} is after --to ${to}. Swap them.`);
  const config = await readConfigWithoutSecrets(flags);
  const totals = await withState(config, ({ usage }) => usage.totals({ by, from, to }));
  const { list, label } = priceBasis(config);
  const isLabelled = list !== undefined && totals.some(({ cost }) => cost > 0);
  // Programs read stdout, so for them the label goes beside it.
  if (isLabelled && (flags.json || flags.csv)) console.error(label);
  if (flags.json) return console.log(formatJson(totals));

  if (flags.csv) return void process.stdout.write(usageCsv(by, totals));
  if (totals.length === 0) return console.log(`No turns are recorded${from || to ? " on those days" : " yet"}.`);
  const header = [...by, ...Object.values(USAGE_SUMS)].map((name) => name.toUpperCase());
  console.log(formatTable(header, usageRows(by, totals)));
  if (isLabelled) console.log(`\n${label}`);
  if (totals.some(({ unpricedTurns }) => unpricedTurns > 0)) {
    console.log("\nCOST leaves out the UNPRICED turns, or the part of them that had no price, such as a hosted tool.");
  }
}
