import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { accessTo, CLIENT_KEY, type GatewayAccess } from "../../test/support/gateway-access.js";
import type { RunOptions } from "./programs.js";

/** Runs an installed command's `serve` as a shell would, on a free port, since the usual one may be taken. */
export async function serveInstalled(command: string, options: RunOptions): Promise<GatewayAccess> {
  const child = spawn(command, ["serve", "--listen", "127.0.0.1:0"], {
    ...options,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  onTestFinished(async () => {
    child.kill();
    await closed;
  });
  for await (const line of createInterface(child.stdout)) {
    const origin = /listening on (\S+)/.exec(line)?.[1];
    if (origin) return accessTo(origin, CLIENT_KEY, "websocket");
  }
  throw new Error(`The gateway exited with ${(await closed)[0]} before it listened.`);
}
