import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { scratchDir } from "./scratch.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const TSCONFIG = {
  extends: join(ROOT, "tsconfig.base.json"),
  compilerOptions: {
    noEmit: true,
    noUnusedLocals: false,
    noUnusedParameters: false,
    moduleDetection: "force",
    customConditions: ["turnpike-source"],
    paths: { turnpike: [join(ROOT, "src/index.ts")], "turnpike/testkit": [join(ROOT, "src/testkit.ts")] },
  },
};

/** Compiles these modules as a user's strict project, and returns each error with its file's name in front. */
export function typeErrorsIn(modules: Readonly<Record<string, string>>): string[] {
  const cwd = scratchDir({ "package.json": '{"type":"module"}', "tsconfig.json": JSON.stringify(TSCONFIG) });
  symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
  for (const [name, code] of Object.entries(modules)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), code);
  }
  const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
  const { status, stdout, stderr } = spawnSync(process.execPath, [tsc, "--pretty", "false"], { cwd, encoding: "utf8" });
  if (status !== 0 && !stdout) throw new Error(`tsc did not run: ${stderr}`);
  return stdout.split(/\n(?=\S)/).filter(Boolean);
}
