import type { Row } from "../rows/row.js";
import type { ArmResult } from "../run-row.js";
import { compare, times } from "./compare.js";

/** A row's results, as they are printed while the benchmark runs. */
export function describeRow(row: Row, arms: readonly ArmResult[]): string {
  const width = Math.max(...arms.map(({ name }) => name.length));
  const lines = compare(row, arms).flatMap(({ figure, cells, timesBetter, verdict, rivalVerdict }) => {
    const baseline = row.section === "core" ? "the relay" : "the baseline";
    const isContest = row.section === "core" || figure.timesBetter;
    const notes = [
      timesBetter && `${isContest ? `${times(timesBetter)} better than` : times(1 / timesBetter)} ${baseline}`,
      verdict && `target ${verdict}`,
      rivalVerdict && `against the best rival ${rivalVerdict}`,
    ];
    return [
      `  ${[figure.unit, ...notes].filter(Boolean).join("; ")}`,
      ...[...cells].map(([name, cell]) => `    ${name.padEnd(width)}  ${cell}`),
    ];
  });
  const errors = arms.filter(({ error }) => error).map(({ name, error }) => `  ${name} failed: ${error}`);
  return [`${row.id}: ${row.title}`, ...lines, ...errors].join("\n");
}
