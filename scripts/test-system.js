// Installs what the system tests drive, unless it is there already, then runs them. Arguments go to vitest.
import { spawnSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { ROOT, run } from "./run.js";

const CLIENTS = join(ROOT, "system/clients");
const SEAM_TESTS = [
  "packages/transport-ws/src/ws-seam.test.ts",
  "packages/transport-ws/src/short-frames.test.ts",
  "packages/endpoints/src/socket/client-socket.test.ts",
  "packages/endpoints/src/body",
];

/**
 * @param {{ variable: string, folder: string, program: string, spec: string }} wanted
 * @returns {string} The path that `variable` gives, else that of conda-forge's build, which is installed if need be.
 */
function obtain({ variable, folder, program, spec }) {
  const given = process.env[variable];
  if (given) return resolve(given);
  const prefix = join(ROOT, "system", folder);
  const path = join(prefix, "bin", program);
  if (existsSync(path)) return path;
  if (spawnSync("micromamba", ["--version"]).error) {
    console.error(`The system tests need ${spec}. Set ${variable} to its path, or install micromamba to fetch it.`);
    process.exit(1);
  }
  const channel = ["--override-channels", "--channel", "conda-forge"];
  run("micromamba", ["create", "--yes", "--quiet", "--prefix", prefix, ...channel, spec]);
  return path;
}

/** @returns {string} The path of a Node 24 or later, which some of the clients need. */
function findNode24() {
  if (!process.env.TURNPIKE_NODE24 && Number.parseInt(process.versions.node, 10) >= 24) return process.execPath;
  return obtain({ variable: "TURNPIKE_NODE24", folder: ".node", program: "node", spec: "nodejs=24" });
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
const valkey = obtain({
  variable: "TURNPIKE_VALKEY",
  // Under node_modules, which git, the linter and the type checker all leave alone.
  folder: "node_modules/.valkey",
  program: "valkey-server",
  spec: "valkey-server=9.1",
});
const kubectl = obtain({
  variable: "TURNPIKE_KUBECTL",
  folder: "node_modules/.kubectl",
  program: "kubectl",
  spec: "kubernetes-client",
});
const compose = obtain({
  variable: "TURNPIKE_COMPOSE",
  folder: "node_modules/.compose",
  program: "docker-compose",
  spec: "docker-compose",
});
installClients(node24);
// Node cannot be pinned, so the code that uses private parts of it, or of ws, is tested on both versions.
if (process.argv.length === 2) run(node24, ["node_modules/vitest/vitest.mjs", "run", ...SEAM_TESTS]);
run("vitest", ["run", "--config", "system/vitest.config.ts", ...process.argv.slice(2)], {
  env: { TURNPIKE_NODE24: node24, TURNPIKE_VALKEY: valkey, TURNPIKE_KUBECTL: kubectl, TURNPIKE_COMPOSE: compose },
});
