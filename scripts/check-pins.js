// Fails unless every package names one exact version of each pinned library, and the lockfile holds only that one.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./run.js";

const PINNED = ["ws", "undici", "@toondepauw/node-zstd"];

/**
 * @param {string} path
 * @returns {Record<string, any>}
 */
function readJson(path) {
  return JSON.parse(readFileSync(join(ROOT, path), "utf8"));
}

const manifests = ["packages", "apps"]
  .flatMap((folder) => readdirSync(join(ROOT, folder)).map((name) => join(folder, name, "package.json")))
  .filter((path) => existsSync(join(ROOT, path)));
const problems = [];

for (const library of PINNED) {
  const pin = readJson("package.json").dependencies[library];
  if (!/^\d+\.\d+\.\d+$/.test(pin)) problems.push(`package.json needs an exact version of ${library}, not ${pin}.`);
  for (const path of manifests) {
    const { dependencies, devDependencies, peerDependencies } = readJson(path);
    const wanted = { ...peerDependencies, ...devDependencies, ...dependencies }[library];
    if (wanted && wanted !== pin) problems.push(`${path} wants ${library} ${wanted}. Change it to ${pin}.`);
  }
  for (const [path, { version }] of Object.entries(readJson("package-lock.json").packages)) {
    if (!path.endsWith(`node_modules/${library}`) || version === pin) continue;
    problems.push(`package-lock.json has ${path} at ${version}, not ${pin}. See \`npm explain ${library}\`.`);
  }
}

for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
