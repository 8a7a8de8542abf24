import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { chooseContenders } from "./contenders/choose.js";
import { type Options, readOptions } from "./options.js";
import { describeProfiles } from "./report/profile.js";
import { mergeResult } from "./report/results.js";
import { describeRow } from "./report/terminal.js";
import { writeSection } from "./report/write-page.js";
import { findProgram } from "./rig/find-program.js";
import { closeAllRigs, ROOT } from "./rig/rig.js";
import { chooseRows } from "./rows/index.js";
import type { Row } from "./rows/row.js";
import { runRow } from "./run-row.js";

async function benchmark(row: Row, options: Options): Promise<void> {
  const profileDir = options.profile ? emptied(join(ROOT, "bench/profiles", row.id)) : undefined;
  const contenders = chooseContenders(options, profileDir);
  const conditions = { seconds: options.seconds, warmUpSeconds: options.warmUp, contenders, profileDir };
  let warmAtUs = 0;
  const arms = await runRow(row, conditions, options.runs, () => {
    warmAtUs = Number(process.hrtime.bigint() / 1000n);
  });
  console.log(describeRow(row, arms));
  if (profileDir) console.log(describeProfiles(profileDir, warmAtUs));
  if (arms.some(({ error, isRival }) => error && !isRival)) process.exitCode = 1;
  else if (options.write) {
    const { runs, seconds, warmUp } = options;
    writeSection(row.section, mergeResult(row, arms, `--runs ${runs} --seconds ${seconds} --warm-up ${warmUp}`));
  }
}

function emptied(dir: string): string {
  rmSync(dir, { recursive: true, force: true });
  mkdirSync(dir, { recursive: true });
  return dir;
}

for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => closeAllRigs().then(() => process.exit(1)));
try {
  const options = readOptions();
  if (!findProgram("taskset")) throw new Error("The benchmark needs Linux, with taskset from util-linux.");
  for (const row of chooseRows(options.rows)) {
    if (options.list) console.log(`${row.section.padEnd(10)}${row.id.padEnd(28)}${row.title}`);
    else await benchmark(row, options);
  }
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
