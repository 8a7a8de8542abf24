import { join } from "node:path";
import { type Json, TEST_CA } from "turnpike/testkit";
import { freePort } from "../../system/support/free-port.js";
import type { Upstream } from "../processes/mock.js";
import { type Rig, ROOT } from "../rig/rig.js";
import { type Contender, endpointAt } from "./contender.js";

export const TURNPIKE = "Turnpike";
export const BASELINE = "Baseline";
export const TURNPIKE_BIN = join(ROOT, "bin/turnpike.js");
export const CLIENT = { id: "bench", key: "tp-bench-0123456789abcdef0123456789abcdef" };

export interface Variation {
  /** Set on every account. */
  readonly transport?: "websocket" | "sse";
  /** The command of another checkout. */
  readonly bin?: string;
  /** Keys to lay over the config. */
  readonly config?: (rig: Rig, accounts: Json[]) => Json | Promise<Json>;
}

/** `turnpike serve` with one client key and the mock's accounts. All else is left at its default. */
export function turnpike(
  profileDir: string | undefined,
  { transport, bin = TURNPIKE_BIN, config }: Variation = {},
): Contender {
  return {
    name: TURNPIKE,
    async start(rig, upstream) {
      const port = await freePort();
      const accounts = accountsOf(upstream).map((account) => ({ ...account, transport }));
      const settings = {
        listen: `127.0.0.1:${port}`,
        stateDir: "./state",
        caFile: upstream.baseUrl.startsWith("https") ? rig.write("ca.pem", TEST_CA) : undefined,
        clients: [CLIENT],
        accounts,
        ...(await config?.(rig, accounts)),
      };
      const file = rig.write("turnpike.yaml", JSON.stringify(settings, null, 1));
      const profiling = profileDir ? ["--cpu-prof", "--cpu-prof-interval=250", `--cpu-prof-dir=${profileDir}`] : [];
      const command = [process.execPath, ...profiling, bin, "serve", "--config", file];
      return { ...endpointAt(port, CLIENT.key), pid: await rig.serve({ command }, port) };
    },
  };
}

export function accountsOf({ baseUrl, apiKeys }: Upstream, prefix = "a"): Json[] {
  return apiKeys.map((apiKey, index) => ({ id: `${prefix}${index}`, kind: "openai", baseUrl, apiKey }));
}
