import type { Section } from "../rows/row.js";
import { compare, round, times } from "./compare.js";
import type { Result } from "./results.js";

/** The Markdown for one section's results. */
export function tableOf(section: Section, results: readonly Result[]): string {
  const rows = section === "core" ? contenderRows(results) : baselineRows(results, section);
  const [heading = [], ...body] = rows;
  const table = [heading, heading.map(() => "---"), ...body].map((cells) => `| ${cells.join(" | ")} |`);
  const failures = results.flatMap(({ row, arms }) =>
    arms.filter(({ error }) => error).map(({ name, error }) => `- ${name} failed \`${row.id}\`: \`${error}\``),
  );
  const settings = [...new Set(results.map(({ setting }) => `Measured on ${setting}.`))];
  const chart = section === "core" ? "![Each contender's cost as a share of the relay's](images/performance.svg)" : "";
  return [chart, table.join("\n"), failures.join("\n"), ...settings].filter(Boolean).join("\n\n");
}

function contenderRows(results: readonly Result[]): string[][] {
  const names = [...new Set(results.flatMap(({ arms }) => arms.map(({ name }) => name)))];
  const body = results.flatMap(({ row, arms }) =>
    compare(row, arms).map(({ figure, cells, timesBetter, verdict, rivalVerdict }) => [
      row.title,
      figure.unit,
      ...names.map((name) => cells.get(name) ?? "not run"),
      times(timesBetter),
      verdict,
      rivalVerdict,
    ]),
  );
  return [["Workload", "Figure", ...names, "Better than the relay", "Target", "Better than the best rival"], ...body];
}

function baselineRows(results: readonly Result[], section: Section): string[][] {
  const body = results.flatMap(({ row, arms }) =>
    compare(row, arms).map(({ figure, cells, medians, timesBetter, verdict }) => {
      const [baselineCell, subjectCell = ""] = cells.values();
      const [baseline, subject] = medians.values();
      const added = baseline && subject ? [round(subject - baseline)] : [""];
      const ratio = figure.timesBetter ? `${times(timesBetter)} better` : times(timesBetter && 1 / timesBetter);
      const figures = [subjectCell, `${arms[0]?.name}: ${baselineCell}`];
      return [row.title, figure.unit, ...figures, ...(section === "link" ? added : []), ratio, verdict];
    }),
  );
  return [
    ["Case", "Figure", "Result", "Baseline", ...(section === "link" ? ["Added"] : []), "Ratio", "Target"],
    ...body,
  ];
}
