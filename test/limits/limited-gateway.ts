import { createGate, faults, type MockUpstream, type MockUpstreamOptions } from "@turnpike/testkit";
import { expect } from "vitest";
import { accountsOn, CLIENT_KEY, startMock } from "../support/index.js";
import type { TestAccount } from "../support/mock-pool.js";
import { MIB, spawnWatched, type WatchedGateway } from "./watched-gateway.js";

export const BYSTANDER_KEY = "tp-test-bystander-key";

export interface LimitedOptions {
  readonly limits?: Record<string, unknown>;
  readonly timeouts?: Record<string, string>;
  /** The transport of account `a`. */
  readonly upstream?: string;
  readonly account?: Exclude<TestAccount, string>;
  readonly mock?: MockUpstreamOptions;
}

export interface LimitedGateway extends WatchedGateway {
  readonly mock: MockUpstream;
  readonly config: Record<string, unknown>;
  /**
   * Runs `abuse`, and expects that the process's peak grows by less than `growthMib`, and that another client's turns
   * complete: one that was running before, and new ones all the while. Returns how many new ones did.
   */
  withstand(growthMib: number, abuse: () => Promise<unknown>): Promise<number>;
}

/** The real server process under a heap cap. The client `test` has account `a`, and a bystander has its own. */
export async function spawnLimited(options: LimitedOptions = {}): Promise<LimitedGateway> {
  const { limits, timeouts, upstream, account = { id: "a" } } = options;
  const mock = await startMock(options.mock);
  const config = {
    accounts: accountsOn(mock, [account, { id: "other", transport: "auto" }], upstream),
    clients: [
      { id: "test", key: CLIENT_KEY, accounts: ["a"] },
      { id: "bystander", key: BYSTANDER_KEY, accounts: ["other"] },
    ],
    limits,
    timeouts,
  };
  const gateway = await spawnWatched(config);

  const withstand: LimitedGateway["withstand"] = async (growthMib, abuse) => {
    const bystander = await gateway.connect({ key: BYSTANDER_KEY });
    const gate = createGate();
    mock.account("other").once(faults.hold(gate, "firstDelta"));
    const running = bystander.start({ stream_id: "long", input: "hi" });
    await gate.reached;
    const before = await gateway.usage();
    let isOver = false;
    let turns = 0;
    const keepTalking = async (): Promise<void> => {
      for (; !isOver; turns++) expect((await bystander.turn({ store: false, input: "hi" })).error).toBeUndefined();
    };
    await Promise.all([keepTalking(), abuse().finally(() => (isOver = true))]);
    gate.release();
    expect(await running.result).toMatchObject({ text: "Hello from other.", error: undefined });
    bystander.close();
    const after = await gateway.usage();
    if (process.env.PRINT_COSTS) {
      const growth = ((after.peakRssBytes - before.peakRssBytes) / MIB).toFixed(0);
      const cpu = (after.cpuMs - before.cpuMs).toFixed(0);
      process.stdout.write(
        `+${growth} MiB, ${cpu} ms CPU, ${turns} other turns: ${expect.getState().currentTestName}\n`,
      );
    }
    expect((after.peakRssBytes - before.peakRssBytes) / MIB, "MiB of growth").toBeLessThan(growthMib);
    return turns;
  };
  return { ...gateway, mock, config, withstand };
}

/** A create of exactly this many bytes, which both client transports take. `fill` is repeated as its input. */
export function createOfSize(bytes: number, fill = "x"): Buffer {
  const body = Buffer.alloc(bytes, fill);
  body.write('{"type":"response.create","model":"mock-model","stream":true,"store":false,"input":"');
  body.write('"}', bytes - 2);
  return body;
}
