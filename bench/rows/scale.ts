import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Json } from "turnpike/testkit";
import type { Contender } from "../contenders/contender.js";
import { relay } from "../contenders/relay.js";
import { accountsOf, TURNPIKE_BIN, turnpike } from "../contenders/turnpike.js";
import { MODEL } from "../data/requests.js";
import type { UsageHistory } from "../processes/history.js";
import type { Mock } from "../processes/mock.js";
import { type Rig, withRig } from "../rig/rig.js";
import { connectLoad, setStage } from "../rig/stage.js";
import type { Traffic } from "../traffic.js";
import { BIG, FAST, LONE } from "./core.js";
import type { Arm, Conditions, Figure, Row } from "./row.js";

const CHAIN: Traffic = { ...LONE, clients: 8, style: "chain", answer: { deltas: 5 } };
const TIMED_TURNS = 20;
/** Longer than Turnpike waits before it writes usage rows. */
const SETTLE_MS = 300;
const BATCHING_STARTS_MS = 300;

/** A gateway that sends the model `vision` to a mock of its own. */
async function withBigMock(
  rig: Rig,
  profileDir: string | undefined,
  deflate?: boolean,
  config?: Json,
): Promise<Contender> {
  const bigMock = rig.helper<Mock>("mock");
  const bigAccounts = accountsOf(await bigMock.start({ deflate }), "big");
  await bigMock.answerWith(BIG.answer);
  const serving = (model: string, accounts: Json[]): Json[] => accounts.map((one) => ({ ...one, models: [model] }));
  return turnpike(profileDir, {
    config: (_, accounts) => ({
      ...config,
      accounts: [...serving(MODEL, accounts), ...serving("vision", bigAccounts)],
    }),
  });
}

function uploadAmongStreams(name: string, batchEvents: boolean, { profileDir }: Conditions): Arm {
  return {
    name,
    async prepare(rig) {
      const { gateway, load } = await setStage(rig, await withBigMock(rig, profileDir, false, { batchEvents }), FAST);
      const bigLoad = await connectLoad(rig, gateway, { ...BIG, model: "vision" });
      const measure = async (): Promise<number[]> => {
        const upload = sleep(BATCHING_STARTS_MS).then(() => bigLoad.run({ turns: 1 }));
        const [, { meanFirstEventMs }] = await Promise.all([load.run({}), upload.finally(() => load.stop())]);
        return [meanFirstEventMs];
      };
      await measure();
      return measure;
    },
  };
}

/** Small turns run back to back, on a mock and in a process of their own, which the big request cannot stall. */
export function bystander(
  name: string,
  big: { deflate: boolean; traffic?: Traffic } | undefined,
  { profileDir, ...time }: Conditions,
): Arm {
  return {
    name,
    async prepare(rig) {
      const contender = await withBigMock(rig, profileDir, big?.deflate);
      const { gateway, load } = await setStage(rig, contender, LONE);
      const bigLoad = big && (await connectLoad(rig, gateway, { ...(big.traffic ?? BIG), model: "vision" }));
      await load.run({ seconds: time.warmUpSeconds / 2 });
      return async () => {
        const meanwhile = bigLoad ? bigLoad.run({ turns: 1 }) : sleep(time.seconds * 300);
        const [tally] = await Promise.all([load.run({ pauseMs: 1 }), meanwhile.finally(() => load.stop())]);
        return [tally.worstTurnMs];
      };
    },
  };
}

/** Both arms warm up on a thousand turns. The early one then begins new conversations for each run. */
function atTurn(turn: 10 | 1000, { profileDir }: Conditions): Arm {
  return {
    name: `from turn ${turn.toLocaleString("en-US")}`,
    async prepare(rig) {
      const { play, load } = await setStage(rig, turnpike(profileDir), CHAIN);
      await play({ turns: 998 });
      return async () => {
        if (turn === 10) await load.startOver().then(() => play({ turns: 8 }));
        await sleep(SETTLE_MS);
        await play({ turns: 1 });
        const { cpuMs, turns } = await play({ turns: TIMED_TURNS });
        return [cpuMs / turns];
      };
    },
  };
}

function usageOver(turns: number): Arm {
  return {
    name: `${turns.toLocaleString("en-US")} rows`,
    async prepare(rig) {
      const stateDir = join(rig.dir, "state");
      await rig.helper<UsageHistory>("history").record(stateDir, turns);
      const accounts = accountsOf({ baseUrl: "http://127.0.0.1:9/v1", apiKeys: ["unused"] });
      const file = rig.write("turnpike.yaml", JSON.stringify({ stateDir, accounts }));
      const command = [process.execPath, TURNPIKE_BIN, "usage", "--config", file, "--by", "client,model", "--json"];
      return async () => {
        const startedAt = performance.now();
        const totals: Json[] = JSON.parse(await rig.run({ command }));
        const elapsedMs = performance.now() - startedAt;
        const counted = totals.reduce((sum, total) => sum + total.turns, 0);
        if (counted !== turns) throw new Error(`usage counted ${counted} of ${turns} turns.`);
        return [elapsedMs];
      };
    },
  };
}

function startUp(name: string, contender: Contender, accounts = 2): Arm {
  return {
    name,
    async prepare(rig) {
      const upstream = await rig.helper<Mock>("mock").start({ accounts });
      return () =>
        withRig(async (fresh) => {
          const startedAt = performance.now();
          await contender.start(fresh, upstream, LONE);
          return [performance.now() - startedAt];
        });
    },
  };
}

function row(id: string, title: string, figure: Figure, arms: Row["arms"]): Row {
  return { id, section: "wide", title, figures: [figure], arms };
}

export const SCALE_ROWS: Row[] = [
  ...(["plain", "deflated"] as const).map((kind) =>
    row(
      `stall-${kind}`,
      `Other clients during the big request, ${kind}`,
      { unit: "worst ms a turn", under: 50 },
      (given) => [
        bystander("no big request", undefined, given),
        bystander("during it", { deflate: kind === "deflated" }, given),
      ],
    ),
  ),
  row("batched-upload", "The big request among 32 fast streams", { unit: "ms to the first event" }, (given) => [
    uploadAmongStreams("`batchEvents: false`", false, given),
    uploadAmongStreams("with batching", true, given),
  ]),
  row("long-conversation", "A turn from turn 1,000 on", { unit: "CPU ms a turn" }, (given) => [
    atTurn(10, given),
    atTurn(1000, given),
  ]),
  row("usage", "`turnpike usage` over ten million rows", { unit: "ms" }, () => [
    usageOver(1000),
    usageOver(10_000_000),
  ]),
  row("start-up", "Start-up", { unit: "ms until it listens", under: 300 }, ({ profileDir }) => [
    startUp("the relay", relay),
    startUp("Turnpike", turnpike(profileDir)),
  ]),
  row("start-up-large", "Start-up with 1,000 accounts", { unit: "ms until it listens" }, ({ profileDir }) => [
    startUp("two accounts", turnpike(profileDir)),
    startUp("1,000 accounts", turnpike(profileDir), 1000),
  ]),
];
