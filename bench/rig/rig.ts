import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { allowedCores } from "./proc.js";
import { type Remote, remote } from "./remote.js";

// Both paths start at the bundle, bench/dist/main.js.
export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const scriptOf = (name: string): string => fileURLToPath(new URL(`processes/${name}.js`, import.meta.url));

const CORES = allowedCores();
const CORES_FOR = { gateway: CORES.slice(-1), others: CORES.length > 1 ? CORES.slice(0, -1) : CORES };
const START_TIMEOUT_MS = 180_000;
const STOP_TIMEOUT_MS = 10_000;

export interface Launch {
  readonly command: readonly string[];
  /** All of its environment but PATH and HOME, so that no proxy or real key of the caller's takes part. */
  readonly env?: Readonly<Record<string, string>>;
  /** Default: the core that is kept for the gateway. */
  readonly on?: keyof typeof CORES_FOR;
}

/** The processes and the scratch folder of one measurement. */
export class Rig {
  readonly dir = mkdtempSync(join(tmpdir(), "turnpike-bench-"));
  readonly #log = join(this.dir, "output.log");
  readonly #children: ChildProcess[] = [];

  /** Writes a file in the scratch folder, and returns its path. */
  write(name: string, text: string): string {
    writeFileSync(join(this.dir, name), text);
    return join(this.dir, name);
  }

  /** Starts one of bench/processes, away from the gateway's core. */
  helper<Api>(name: string): Remote<Api> {
    const command = [process.execPath, scriptOf(name)];
    return remote(this.#spawn({ command, on: "others" }, ["ignore", "inherit", "inherit", "ipc"]));
  }

  /** Starts a server with its output going to a file, and resolves with its process id once `port` is open. */
  async serve(launch: Launch, port: number): Promise<number> {
    const log = openSync(this.#log, "a");
    const child = this.#spawn(launch, ["ignore", log, log]);
    closeSync(log);
    const givesUpAt = Date.now() + START_TIMEOUT_MS;
    while (!(await isOpen(port))) {
      if (hasEnded(child) || Date.now() > givesUpAt) {
        throw new Error(`${launch.command[0]} did not start: ${readFileSync(this.#log, "utf8").slice(-1000)}`);
      }
      await sleep(3);
    }
    return child.pid as number;
  }

  /** Runs a program to its end, and resolves with what it printed. */
  async run(launch: Launch): Promise<string> {
    const child = this.#spawn(launch, ["ignore", "pipe", "inherit"]);
    const [output, [code]] = await Promise.all([child.stdout?.toArray(), once(child, "exit")]);
    if (code !== 0) throw new Error(`${launch.command.join(" ")} exited with ${code}.`);
    return Buffer.concat(output ?? []).toString();
  }

  /** Stops the processes, the last started first, and removes the folder. */
  async close(): Promise<void> {
    for (const child of this.#children.splice(0).reverse()) {
      if (hasEnded(child)) continue;
      const timer = setTimeout(() => child.kill("SIGKILL"), STOP_TIMEOUT_MS);
      child.kill();
      await once(child, "exit");
      clearTimeout(timer);
    }
    rmSync(this.dir, { recursive: true, force: true });
    live.delete(this);
  }

  #spawn({ command, env, on = "gateway" }: Launch, stdio: StdioOptions): ChildProcess {
    if (isStopping) throw new Error("The benchmark is stopping.");
    const options = { cwd: this.dir, env: { PATH: process.env.PATH, HOME: this.dir, ...env }, stdio };
    const child = spawn("taskset", ["--cpu-list", CORES_FOR[on].join(), ...command], options);
    this.#children.push(child);
    live.add(this);
    return child;
  }
}

const live = new Set<Rig>();
let isStopping = false;

export async function closeAllRigs(): Promise<void> {
  isStopping = true;
  await Promise.all([...live].map((rig) => rig.close()));
}

/** Runs `use` on a rig of its own, for a measurement that needs new processes each time. */
export async function withRig<Result>(use: (rig: Rig) => Promise<Result>): Promise<Result> {
  const rig = new Rig();
  return use(rig).finally(() => rig.close());
}

function isOpen(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  return new Promise<boolean>((resolve) => {
    socket.on("connect", () => resolve(true)).on("error", () => resolve(false));
  }).finally(() => socket.destroy());
}

function hasEnded(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}
