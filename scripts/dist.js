import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "./run.js";

export const DIST = join(ROOT, "dist");

/**
 * Replaces a file in one step, so that a gateway running from `dist/` never reads half of it.
 * @param {string} path
 * @param {string | Uint8Array} contents
 * @returns {void}
 */
export function publish(path, contents) {
  const draft = `${path}.${process.pid}.tmp`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(draft, contents);
  renameSync(draft, path);
}
