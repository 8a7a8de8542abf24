// npm runs this after an install in the checkout, before a pack, and in its own clone when it installs from a git URL.
import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, unlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT, run } from "./run.js";

const GLOBAL_FOLDER = `${process.platform === "win32" ? "" : "lib/"}node_modules/turnpike`;

/**
 * During `npm install --global <git URL>`, npm means to install the clone's tools but passes `--global` on. So it
 * installs none, and replaces the half-installed package with a link to the clone, which it is about to delete.
 * @returns {string | undefined} The path of that link.
 */
function findStrayLink() {
  const { npm_config_global, npm_config_global_prefix = "", _PACOTE_NO_PREPARE_ } = process.env;
  if (npm_config_global !== "true" || !_PACOTE_NO_PREPARE_) return undefined;
  const path = join(npm_config_global_prefix, GLOBAL_FOLDER);
  return existsSync(path) && realpathSync(path) === realpathSync(ROOT) ? path : undefined;
}

/**
 * Puts back the libraries that went with the package. It only adds files, as npm may still be unpacking others there.
 * @param {string} installed
 * @returns {void}
 */
function restoreLibraries(installed) {
  const prefix = mkdtempSync(join(tmpdir(), "turnpike-install-"));
  const env = { npm_config_prefix: prefix, npm_config_global_prefix: prefix };
  run("npm", ["install", "--global", "--install-links", "--ignore-scripts", "."], { env });
  cpSync(join(prefix, GLOBAL_FOLDER), installed, { recursive: true, verbatimSymlinks: true });
  rmSync(prefix, { recursive: true });
}

const env = { npm_config_global: "false" };
const strayLink = findStrayLink();
if (strayLink) {
  unlinkSync(strayLink);
  mkdirSync(strayLink);
  run("npm", ["ci", "--ignore-scripts", "--include=dev"], { env });
}
run("npm", ["run", "build"], { env });
if (strayLink) restoreLibraries(strayLink);
