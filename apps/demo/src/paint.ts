import { styleText } from "node:util";

/** Colours text for a terminal, and leaves it plain for a pipe or under `NO_COLOR`. */
export function paint(style: "bold" | "dim" | "green" | "yellow" | "red" | "cyan", text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}
