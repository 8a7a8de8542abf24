import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../rig/rig.js";
import type { Section } from "../rows/row.js";
import { chartOf } from "./chart.js";
import type { Result } from "./results.js";
import { tableOf } from "./tables.js";

const PAGE = join(ROOT, "docs/performance.md");
const CHART = join(ROOT, "docs/images/performance.svg");

/** Rewrites what stands between a section's markers in the page, and for the core section the chart. */
export function writeSection(section: Section, all: readonly Result[]): void {
  const results = all.filter(({ row }) => row.section === section);
  const [open, close] = [`<!-- bench:${section} -->`, `<!-- /bench:${section} -->`];
  const page = readFileSync(PAGE, "utf8");
  const between = new RegExp(`${open}.*${close}`, "s");
  if (!between.test(page)) throw new Error(`docs/performance.md lacks ${open} and ${close}. Put them back.`);
  writeFileSync(
    PAGE,
    page.replace(between, () => `${open}\n${tableOf(section, results)}\n${close}`),
  );
  if (section === "core") writeFileSync(CHART, chartOf(results));
}
