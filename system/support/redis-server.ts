import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { TEST_CA, TEST_CERTIFICATE, TEST_KEY } from "../../packages/testkit/src/mock/certificate.js";
import { freePort } from "./free-port.js";

export interface RedisServer {
  readonly port: number;
  readonly url: string;
  /** Runs a command with `redis-cli`, and gives the reply. */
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

export interface RedisOptions {
  readonly password?: string;
  /** Serves TLS alone, with a certificate that `TEST_CA` signed. */
  readonly tls?: boolean;
}

function serverProgram(): string {
  if (process.env.TURNPIKE_TEST_SERVER !== "valkey") return "redis-server";
  const path = process.env.TURNPIKE_VALKEY;
  if (!path) throw new Error("Use `npm run test:system`, or set TURNPIKE_VALKEY to the path of valkey-server.");
  return path;
}

/** Runs the `redis-server` on the PATH, or Valkey in the project of that name, on a free loopback port. */
export async function startRedis({ password, tls }: RedisOptions = {}): Promise<RedisServer> {
  const program = serverProgram();
  const port = await freePort();
  const folder = mkdtempSync(join(tmpdir(), "turnpike-redis-"));
  const saved = (name: string, text: string): string => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const listening = tls
    ? {
        port: 0,
        "tls-port": port,
        "tls-cert-file": saved("certificate.pem", TEST_CERTIFICATE),
        "tls-key-file": saved("key.pem", TEST_KEY),
        "tls-auth-clients": "no",
      }
    : { port };
  const settings = { bind: "127.0.0.1", ...listening, dir: folder, save: "", requirepass: password ?? "" };
  const clientFlags = [
    ...["-h", "127.0.0.1", "-p", String(port)],
    ...(tls ? ["--tls", "--cacert", saved("ca.pem", TEST_CA)] : []),
    ...(password ? ["--no-auth-warning", "-a", password] : []),
  ];
  const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
  let server: ChildProcess | undefined;

  function start(): Promise<void> {
    const child = spawn(program, flags, { stdio: ["ignore", "pipe", "inherit"] });
    server = child;
    let output = "";
    return new Promise((resolve, reject) => {
      child.on("error", (cause) => reject(new Error(`Could not run ${program}. Install it first.`, { cause })));
      child.on("exit", () => reject(new Error(`${program} ended:\n${output}`)));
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
    url: `${tls ? "rediss" : "redis"}://${password ? `:${encodeURIComponent(password)}@` : ""}127.0.0.1:${port}`,
    command: (...words) => execFileSync("redis-cli", [...clientFlags, ...words], { encoding: "utf8" }).trim(),
    start,
    stop,
    restart: () => stop().then(start),
    freeze: () => void server?.kill("SIGSTOP"),
    thaw: () => void server?.kill("SIGCONT"),
    close: () => stop().then(() => rmSync(folder, { recursive: true, force: true })),
  };
}
