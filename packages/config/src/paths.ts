import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Env } from "./expand-variables.js";

/** A path as it is typed in a config: `~` is the home folder, and a relative one starts at `baseDir`. */
export function resolvePath(baseDir: string, path: string): string {
  return /^~([/\\]|$)/.test(path) ? join(homedir(), path.slice(1)) : resolve(baseDir, path);
}

export function defaultStateDir(env: Env): string {
  return join(env.XDG_STATE_HOME || env.LOCALAPPDATA || join(homedir(), ".local", "state"), "turnpike");
}
