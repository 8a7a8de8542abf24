import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { waitFor } from "@turnpike/testkit";
import { ADMIN_KEY, accessTo, CLIENT_KEY, type GatewayAccess } from "./gateway-access.js";
import { type ProcessOptions, spawnTurnpike, type TurnpikeProcess } from "./run-turnpike.js";
import { scratchDir } from "./scratch.js";

/** A file's text, or keys to put over the defaults: a free port, `./state`, the client `test` and an admin key. */
export type TestConfig = string | Record<string, unknown>;

export interface SpawnOptions extends ProcessOptions {
  /** Written to `turnpike.yaml`. Without it, the folder is used as it is. */
  config?: TestConfig;
  /** Arguments after `serve`. */
  args?: readonly string[];
}

export interface SpawnedGateway extends GatewayAccess, TurnpikeProcess {
  /** The log lines so far. */
  logs(): Record<string, unknown>[];
  /** Writes this config, sends SIGHUP and waits until the gateway says that it took it, or did not. */
  reload(config: TestConfig): Promise<void>;
  /** Sends SIGTERM, or this signal, and resolves with the exit code. */
  stop(signal?: NodeJS.Signals): Promise<number | null>;
}

/** Writes `turnpike.yaml` in this folder, and returns its path. */
export function writeConfig(dir: string, config: TestConfig): string {
  const defaults = {
    listen: "127.0.0.1:0",
    stateDir: "./state",
    clients: [{ id: "test", key: CLIENT_KEY }],
    admin: { key: ADMIN_KEY },
  };
  const file = join(dir, "turnpike.yaml");
  writeFileSync(file, typeof config === "string" ? config : JSON.stringify({ ...defaults, ...config }, null, 2));
  return file;
}

/**
 * Runs the built `turnpike serve`, and resolves once it listens. To restart with the same state, pass its `dir` again.
 *
 * @example const gateway = await spawnGateway({ config: { accounts: accountsOn(await startMock(), ["a", "b"]) } });
 */
export async function spawnGateway(options: SpawnOptions = {}): Promise<SpawnedGateway> {
  const { config, args = [], dir = scratchDir(), env, executable } = options;
  if (config !== undefined) writeConfig(dir, config);
  const spawned = spawnTurnpike(["serve", ...args], { dir, env, executable });
  const { child, output, exited } = spawned;
  const origin = await Promise.race([
    waitFor(() => child.exitCode !== null || /listening on (http:\/\/[^\s"]+)/.exec(output.stdout)?.[1]),
    exited,
  ]);
  if (typeof origin !== "string") throw new Error(`The gateway exited with ${await exited}: ${output.stderr}`);

  const logs = (): Record<string, unknown>[] =>
    (output.stdout.match(/^\{.*\}\n/gm) ?? []).map((line) => JSON.parse(line));
  const reloads = (): number => logs().filter((line) => line.trigger === "SIGHUP").length;
  return {
    ...spawned,
    ...accessTo(origin, CLIENT_KEY, "websocket"),
    logs,
    reload: async (next) => {
      const before = reloads();
      writeConfig(dir, next);
      child.kill("SIGHUP");
      await waitFor(() => reloads() > before);
    },
    stop: (signal = "SIGTERM") => {
      child.kill(signal);
      return exited;
    },
  };
}
