import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { cpus, release, totalmem } from "node:os";
import { join } from "node:path";
import { allowedCores } from "../rig/proc.js";
import { ROOT } from "../rig/rig.js";
import { ROWS } from "../rows/index.js";
import type { Row } from "../rows/row.js";
import type { ArmResult } from "../run-row.js";

const FILE = join(ROOT, "bench/results.jsonl");

interface Saved {
  readonly id: string;
  /** The machine and the options. */
  readonly setting: string;
  readonly arms: readonly ArmResult[];
}

export interface Result extends Saved {
  readonly row: Row;
}

/** Replaces this row in bench/results.jsonl, and returns all the rows there, in the benchmark's order. */
export function mergeResult({ id }: Row, arms: readonly ArmResult[], options: string): Result[] {
  const lines = existsSync(FILE) ? readFileSync(FILE, "utf8").split("\n").filter(Boolean) : [];
  // An error's text can hold paths of this machine.
  const tidied = arms.map((arm) => ({ ...arm, error: arm.error?.replace(/\s\S*\/.*/s, " …").slice(0, 100) }));
  const fresh: Saved = { id, setting: `${describeMachine()}; \`${options}\``, arms: tidied };
  const newestFirst = [fresh, ...lines.map((line): Saved => JSON.parse(line))];
  const results = ROWS.flatMap((row) => {
    const saved = newestFirst.find((entry) => entry.id === row.id);
    return saved ? [{ ...saved, row }] : [];
  });
  writeFileSync(FILE, results.map((result) => `${JSON.stringify({ ...result, row: undefined })}\n`).join(""));
  return results;
}

function describeMachine(): string {
  const hardware = `${allowedCores().length} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${hardware}, Linux ${release().split("-")[0]}, Node ${process.versions.node}`;
}
