import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { scratchDir } from "../../test/support/index.js";
import { type RunOptions, runProgram } from "./programs.js";

/** Where an isolated program finds the gateway: at its default address, as the docs have it. */
export const ISOLATED_ORIGIN = "http://127.0.0.1:8080";

const INSIDE = fileURLToPath(new URL("inside-namespace.js", import.meta.url));

/**
 * Runs a program in a network namespace with loopback alone, so that it can reach the gateway at `origin` and nothing
 * else. A Unix socket carries its connections out.
 */
export async function runIsolated(origin: string, command: string[], options: RunOptions): Promise<string> {
  const path = join(scratchDir(), "gateway.sock");
  const bridge = createServer((inside) => {
    const outside = connect(Number(new URL(origin).port), "127.0.0.1");
    inside.on("error", () => outside.destroy()).pipe(outside);
    outside.on("error", () => inside.destroy()).pipe(inside);
  });
  await once(bridge.listen(path), "listening");
  onTestFinished(() => void bridge.close());
  const asRoot = process.getuid?.() === 0 ? [] : ["--map-root-user"];
  return runProgram("unshare", ["--net", ...asRoot, process.execPath, INSIDE, path, ...command], options);
}
