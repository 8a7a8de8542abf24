import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "./free-port.js";

export interface RedisServer {
  readonly port: number;
  readonly url: string;
  /** Runs a command with the server's own client, and gives the reply. */
  command(...words: string[]): string;
  /** Kills it. It keeps only what a `SAVE` command wrote. */
  stop(): Promise<void>;
  /** Starts it again on the same port. */
  start(): Promise<void>;
  restart(): Promise<void>;
  /** While it is frozen its connections stay open, and nothing is answered. */
  freeze(): void;
  thaw(): void;
  /** Stops it and removes its folder. */
  close(): Promise<void>;
}

/** Runs the `redis-server` on the PATH, on a free loopback port. */
export async function startRedis({ password }: { password?: string } = {}): Promise<RedisServer> {
  const port = await freePort();
  const folder = mkdtempSync(join(tmpdir(), "turnpike-redis-"));
  const settings = { bind: "127.0.0.1", port, dir: folder, save: "", requirepass: password ?? "" };
  const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
  let server: ChildProcess | undefined;

  function start(): Promise<void> {
    const child = spawn("redis-server", flags, { stdio: ["ignore", "pipe", "inherit"] });
    server = child;
    let output = "";
    return new Promise((resolve, reject) => {
      child.on("error", (cause) => reject(new Error("Could not run redis-server. Install it first.", { cause })));
      child.on("exit", () => reject(new Error(`redis-server ended:\n${output}`)));
      child.stdout.on("data", (chunk) => {
        output += chunk;
        if (output.includes("Ready to accept connections")) resolve();
      });
    });
  }

  async function stop(): Promise<void> {
    if (server?.kill("SIGKILL")) await once(server, "exit");
    server = undefined;
  }

  await start();
  return {
    port,
    url: `redis://${password ? `:${encodeURIComponent(password)}@` : ""}127.0.0.1:${port}`,
    command: (...words) =>
      execFileSync("redis-cli", ["-h", "127.0.0.1", "-p", String(port), ...words], { encoding: "utf8" }).trim(),
    start,
    stop,
    restart: () => stop().then(start),
    freeze: () => void server?.kill("SIGSTOP"),
    thaw: () => void server?.kill("SIGCONT"),
    close: () => stop().then(() => rmSync(folder, { recursive: true, force: true })),
  };
}
