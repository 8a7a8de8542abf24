import { type Cell, printable } from "./table.js";

/** RFC 4180. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
export function formatCsv(header: readonly string[], rows: readonly (readonly Cell[])[]): string {
  return [header, ...rows].map((row) => `${row.map(formatCell).join(",")}\r\n`).join("");
}

function formatCell(cell: Cell): string {
  if (typeof cell === "number") return String(cell);
  // Where the list separator is a semicolon, a spreadsheet starts a new cell after one, quotes or not.
  const text = printable(cell).replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
