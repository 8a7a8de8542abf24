import { escapeCharacter, printable } from "@turnpike/ops";

export type Cell = string | number;

const NUMBER = new Intl.NumberFormat("en-US", { maximumFractionDigits: 4 });

/** Columns for a terminal, with numbers to the right. */
export function formatTable(header: readonly string[], rows: readonly (readonly Cell[])[]): string {
  const lines = [header, ...rows].map((row) =>
    row.map((cell) => (typeof cell === "number" ? NUMBER.format(cell) : printable(cell))),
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
