import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { scratchDir } from "../../test/support/index.js";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const CLIENTS = join(ROOT, "system/clients");

export interface RunOptions {
  cwd: string;
  /** The whole environment: nothing is inherited. */
  env: NodeJS.ProcessEnv;
}

export function node24(): string {
  const path = process.env.TURNPIKE_NODE24;
  if (!path) throw new Error("Use `npm run test:system`, or set TURNPIKE_NODE24 to the path of Node 24.");
  return path;
}

/** An environment with an empty home, and none of the developer's keys, logins or proxies. */
export function cleanEnvironment(): { PATH: string; HOME: string } {
  return { PATH: process.env.PATH ?? "", HOME: scratchDir() };
}

/** Resolves with a program's standard output, or rejects with all that it printed. It ends with the test at the latest. */
export function runProgram(program: string, args: string[], options: RunOptions): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, options, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    );
    child.stdin?.end();
    onTestFinished(() => void child.kill());
  });
}
