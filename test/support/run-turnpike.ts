import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { scratchDir } from "./scratch.js";

const EXECUTABLE = fileURLToPath(new URL("../../bin/turnpike.js", import.meta.url));

export interface ProcessOptions {
  /** The working folder, and `HOME`. Default: a new one. */
  dir?: string;
  /** All that it gets besides `PATH` and `HOME`: the machine's keys and proxies are left out. */
  env?: Record<string, string>;
  /** The `bin/turnpike.js` of another version. */
  executable?: string;
}

export interface TurnpikeProcess {
  readonly child: ChildProcessWithoutNullStreams;
  readonly dir: string;
  /** What it has printed so far. */
  readonly output: { stdout: string; stderr: string };
  /** Resolves with the exit code, or null after a fatal signal. */
  readonly exited: Promise<number | null>;
}

/** Starts the built `turnpike` command (`npm run build` first). It is killed when the test ends. */
export function spawnTurnpike(
  args: readonly string[],
  { dir = scratchDir(), env, executable = EXECUTABLE }: ProcessOptions = {},
): TurnpikeProcess {
  const child = spawn(process.execPath, [executable, ...args], {
    cwd: dir,
    env: { PATH: process.env.PATH, HOME: dir, ...env },
  });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  const exited = new Promise<number | null>((resolve) => child.on("close", resolve));
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  return { child, dir, output, exited };
}

/** Runs a command to its end. */
export async function runTurnpike(
  args: readonly string[],
  options?: ProcessOptions,
): Promise<{ code: number | null; stdout: string; stderr: string }> {
  const { output, exited } = spawnTurnpike(args, options);
  return { code: await exited, ...output };
}
