import { escapeCharacter, printable } from "@turnpike/ops";

export type Cell = string | number;

const WHOLE = new Intl.NumberFormat("en-US");
const DECIMAL = new Intl.NumberFormat("en-US", { minimumFractionDigits: 4, maximumFractionDigits: 4 });

/** Columns for a terminal, with numbers to the right and their points in line. */
export function formatTable(header: readonly string[], rows: readonly (readonly Cell[])[]): string {
  const isFraction = (cell: Cell | undefined): boolean => typeof cell === "number" && !Number.isInteger(cell);
  const formats = header.map((_, column) => (rows.some((row) => isFraction(row[column])) ? DECIMAL : WHOLE));
  const lines = [header, ...rows].map((row) =>
    row.map((cell, column) => (typeof cell === "number" ? (formats[column] ?? WHOLE).format(cell) : printable(cell))),
  );
  const pads = header.map((_, column) => {
    const width = lines.reduce((widest, line) => Math.max(widest, line[column]?.length ?? 0), 0);
    const isNumeric = rows.some((row) => typeof row[column] === "number");
    return (text = ""): string => (isNumeric ? text.padStart(width) : text.padEnd(width));
  });
  return lines
    .map((line) =>
      pads
        .map((pad, column) => pad(line[column]))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

export function formatJson(data: unknown): string {
  return JSON.stringify(data, null, 2).replace(/[\x7f-\x9f\p{Bidi_Control}]/gu, escapeCharacter);
}
