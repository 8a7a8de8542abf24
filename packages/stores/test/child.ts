import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { onTestFinished } from "vitest";
import { tempFolder } from "./fixtures.js";

const pathOf = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

/** Stores in a process of their own. `ask` runs a command of child-program.ts there. */
export async function startChild(stateDir: string, userId?: number) {
  const outfile = join(tempFolder(), "child.cjs");
  await build({
    entryPoints: [pathOf("child-program.ts")],
    outfile,
    bundle: true,
    platform: "node",
    conditions: ["turnpike-source"],
    external: ["libsql", "ioredis"],
    supported: { "dynamic-import": false },
  });
  const child = spawn(process.execPath, [outfile, stateDir, String(userId ?? "")], {
    env: { NODE_PATH: pathOf("../../../node_modules") },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  async function kill() {
    child.kill("SIGKILL");
    await exited;
  }
  onTestFinished(kill);
  async function ask(command: string): Promise<unknown> {
    child.stdin.write(`${command}\n`);
    return JSON.parse((await answers.next()).value);
  }
  return { pid: child.pid, ask, kill };
}
