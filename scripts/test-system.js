// Installs what the system tests drive, unless it is there already, then runs them. Arguments go to vitest.
import { spawnSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { ROOT, run } from "./run.js";

const CLIENTS = join(ROOT, "system/clients");
const NODE_PREFIX = join(ROOT, "system/.node");

/** @returns {string} The path of a Node 24 or later, which some of the clients need. */
function findNode24() {
  if (process.env.TURNPIKE_NODE24) return resolve(process.env.TURNPIKE_NODE24);
  if (Number.parseInt(process.versions.node, 10) >= 24) return process.execPath;
  const node = join(NODE_PREFIX, "bin/node");
  if (existsSync(node)) return node;
  if (spawnSync("micromamba", ["--version"]).error) {
    console.error("The system tests need Node 24. Set TURNPIKE_NODE24 to its path, or install micromamba to fetch it.");
    process.exit(1);
  }
  run("micromamba", ["create", "--yes", "--quiet", "--prefix", NODE_PREFIX, "--channel", "conda-forge", "nodejs=24"]);
  return node;
}

/**
 * @param {string} node
 * @returns {void}
 */
function installClients(node) {
  const installed = statSync(join(CLIENTS, "node_modules/.package-lock.json"), { throwIfNoEntry: false });
  if (installed && installed.mtimeMs >= statSync(join(CLIENTS, "package-lock.json")).mtimeMs) return;
  const env = { PATH: `${dirname(node)}${delimiter}${process.env.PATH}` };
  run("npm", ["ci", "--no-audit", "--no-fund"], { cwd: CLIENTS, env });
}

const node24 = findNode24();
installClients(node24);
run("vitest", ["run", "--config", "system/vitest.config.ts", ...process.argv.slice(2)], {
  env: { TURNPIKE_NODE24: node24 },
});
