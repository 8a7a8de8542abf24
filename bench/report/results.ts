import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { cpus, release, totalmem } from "node:os";
import { join } from "node:path";
import { allowedCores } from "../rig/proc.js";
import { ROOT } from "../rig/rig.js";
import { ROWS } from "../rows/index.js";
import type { Row } from "../rows/row.js";
import type { ArmResult } from "../run-row.js";

const FILE = join(ROOT, "bench/results.json");

interface Saved {
  /** The machine and the options. */
  readonly setting: string;
  readonly arms: readonly ArmResult[];
}

export interface Result extends Saved {
  readonly row: Row;
}

/** Replaces this row in bench/results.json, and returns all the rows there, in the benchmark's order. */
export function mergeResult({ id }: Row, arms: readonly ArmResult[], options: string): Result[] {
  const saved: Record<string, Saved> = existsSync(FILE) ? JSON.parse(readFileSync(FILE, "utf8")) : {};
  // An error's text can hold paths of this machine.
  const tidied = arms.map((arm) => ({ ...arm, error: arm.error?.replace(/\s.*\/.*/s, " …").slice(0, 100) }));
  saved[id] = { setting: `${describeMachine()}; \`${options}\``, arms: tidied };
  writeFileSync(FILE, `${JSON.stringify(saved, null, 2)}\n`);
  return ROWS.flatMap((row) => {
    const entry = saved[row.id];
    return entry ? [{ row, ...entry }] : [];
  });
}

function describeMachine(): string {
  const hardware = `${allowedCores().length} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${hardware}, Linux ${release().split("-")[0]}, Node ${process.versions.node}`;
}
