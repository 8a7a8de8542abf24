import type { UsageDimension, UsageTotal } from "@turnpike/core";
import { printable } from "./printable.js";
import { USAGE_SUMS, usageRows } from "./usage-rows.js";

/** RFC 4180. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
export function usageCsv(by: readonly UsageDimension[], totals: readonly UsageTotal[]): string {
  const rows = [[...by, ...Object.keys(USAGE_SUMS)], ...usageRows(by, totals)];
  return rows.map((row) => `${row.map(formatCell).join(",")}\r\n`).join("");
}

function formatCell(cell: string | number): string {
  if (typeof cell === "number") return String(cell);
  // Where the list separator is a semicolon, a spreadsheet starts a new cell after one, quotes or not.
  const text = printable(cell).replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
