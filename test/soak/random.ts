import { hash } from "node:crypto";

/** A number in [0, 1) that follows from its labels alone, so that a seed gives the same plan however turns interleave. */
export function chance(...labels: (string | number)[]): number {
  return Number.parseInt(hash("sha1", labels.join("/")).slice(0, 8), 16) / 2 ** 32;
}

export function pick<Choice>(choices: readonly Choice[], ...labels: (string | number)[]): Choice {
  return choices[Math.floor(chance(...labels) * choices.length)] as Choice;
}
