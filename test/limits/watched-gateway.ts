import { waitFor } from "@turnpike/testkit";
import { expect } from "vitest";
import { type SpawnedGateway, spawnGateway } from "../support/index.js";

export const KIB = 1024;
export const MIB = 1024 * KIB;
const PROBE = new URL("./probe.js", import.meta.url);

export interface ProcessUsage {
  readonly cpuMs: number;
  readonly peakRssBytes: number;
  readonly rssBytes: number;
  /** Heap and buffers, after a full collection. */
  readonly liveBytes: number;
  readonly descriptors: number;
  /** Those that keep the process alive. */
  readonly timers: number;
}

export interface WatchedGateway extends SpawnedGateway {
  usage(): Promise<ProcessUsage>;
  /** The sum of the series of `turnpike_<name>`. */
  gauge(name: string): Promise<number>;
  /** Waits until no connection, turn, account slot or request byte is held. */
  expectNothingHeld(): Promise<void>;
}

/** The real server process, which dies if its heap outgrows `heapMib`, and which reports what it uses. */
export async function spawnWatched(config: Record<string, unknown>, heapMib = 128): Promise<WatchedGateway> {
  const env = { NODE_OPTIONS: `--max-old-space-size=${heapMib} --import=${PROBE}` };
  const gateway = await spawnGateway({ config: { log: { level: "warn" }, ...config }, env });
  const { child, output } = gateway;
  const reports = (): string[] => output.stderr.match(/(?<=^probe ).*\n/gm) ?? [];

  const usage = async (): Promise<ProcessUsage> => {
    const index = reports().length;
    if (!child.kill("SIGUSR2")) throw new Error(`The gateway has died: ${output.stderr.slice(-2000)}`);
    return JSON.parse(await waitFor(() => reports()[index]));
  };
  const gauge = async (name: string): Promise<number> => {
    const text = await (await gateway.fetch("/metrics")).text();
    const series = [...text.matchAll(new RegExp(`^turnpike_${name}(?:\\{.*\\})? (.+)$`, "gm"))];
    if (series.length === 0) throw new Error(`There is no metric turnpike_${name}.`);
    return series.reduce((sum, [, value]) => sum + Number(value), 0);
  };
  const held = (): Promise<number[]> =>
    Promise.all(["connections", "running_turns", "account_running_turns", "in_flight_bytes"].map(gauge));
  const expectNothingHeld = (): Promise<void> => expect.poll(held, { timeout: 25_000 }).toEqual([0, 0, 0, 0]);
  return { ...gateway, usage, gauge, expectNothingHeld };
}
