import { priceBasis, type UsageQuery, type UsageTotal } from "@turnpike/core";
import { type ConfigOption, readConfigWithoutSecrets } from "../find-config.js";
import { formatCsv } from "../output/csv.js";
import { type Cell, formatJson, formatTable } from "../output/table.js";
import { withState } from "../with-state.js";

interface UsageFlags extends ConfigOption, UsageQuery {
  readonly json?: boolean;
  readonly csv?: boolean;
}

/** Each sum, with its heading in the table. */
const SUMS = {
  turns: "TURNS",
  failedTurns: "FAILED",
  estimatedTurns: "ESTIMATED",
  unpricedTurns: "UNPRICED",
  inputTokens: "INPUT",
  cachedTokens: "CACHED",
  outputTokens: "OUTPUT",
  reasoningTokens: "REASONING",
  totalTokens: "TOTAL",
  cost: "COST",
} as const;
const SUM_KEYS = Object.keys(SUMS) as (keyof typeof SUMS)[];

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

  const rows = totals.map((total) => [...by.map((name) => total[name] ?? ""), ...sumsOf(total)]);
  if (flags.csv) return void process.stdout.write(formatCsv([...by, ...SUM_KEYS], rows));
  if (rows.length === 0) return console.log(`No turns are recorded${from || to ? " on those days" : " yet"}.`);
  console.log(formatTable([...by.map((name) => name.toUpperCase()), ...Object.values(SUMS)], rows));
  if (isLabelled) console.log(`\n${label}`);
  if (totals.some(({ unpricedTurns }) => unpricedTurns > 0)) {
    console.log("\nCOST leaves out the UNPRICED turns, or the part of them that had no price, such as a hosted tool.");
  }
}

function sumsOf(total: UsageTotal): Cell[] {
  // An unpriced model is not free, so a group with nothing priced has no cost, rather than 0.
  const cost = total.cost === 0 && total.unpricedTurns > 0 ? "" : Number(total.cost.toPrecision(12));
  return SUM_KEYS.map((key) => (key === "cost" ? cost : total[key]));
}
