import { setTimeout as sleep } from "node:timers/promises";
import { turnpike } from "../contenders/turnpike.js";
import type { OpenLoop } from "../processes/open-loop.js";
import { memoryKib } from "../rig/proc.js";
import { scriptOf } from "../rig/rig.js";
import { setStage } from "../rig/stage.js";
import type { Traffic } from "../traffic.js";
import type { Arm, Conditions, Row } from "./row.js";

/** Enough clients to keep the throttled gateway busy. A single refusal fails their run. */
const CLOSED_LOOP: Traffic = { via: "sse", clients: 64, requestBytes: 200, answer: { deltas: 8, paceMs: 20 } };
const CAPACITY_SECONDS = 3;
/** Overload is recognised in this time. */
const ONSET_SECONDS = 5;
const STEADY_SECONDS = 6;

/** Capacity is what a closed loop gets through just before, in the same process. */
function offered(name: string, timesCapacity: number, { profileDir }: Conditions): Arm {
  return {
    name,
    async prepare(rig) {
      const contender = turnpike(profileDir, { config: () => ({ plugins: [{ module: scriptOf("throttle") }] }) });
      const { gateway, load } = await setStage(rig, contender, CLOSED_LOOP);
      const openLoop = rig.helper<OpenLoop>("open-loop");
      await load.run({ seconds: 1 });
      return async () => {
        const startedAt = performance.now();
        const { turns } = await load.run({ seconds: CAPACITY_SECONDS });
        const capacity = (turns * 1000) / (performance.now() - startedAt);

        const watch = async (): Promise<number[]> => {
          await sleep(ONSET_SECONDS * 1000);
          const onset = await openLoop.takeCounts();
          const kibBefore = memoryKib(gateway.pid, "VmRSS");
          await sleep(STEADY_SECONDS * 1000);
          const steady = await openLoop.takeCounts();
          const possible = Math.min(1, timesCapacity) * capacity * STEADY_SECONDS;
          return [
            Math.max(0, 100 * (1 - steady.completed / possible)),
            Math.max(onset.worstProbeMs, steady.worstProbeMs),
            Math.max(0, memoryKib(gateway.pid, "VmRSS") - kibBefore) / 1024,
          ];
        };
        const running = openLoop.run(gateway, timesCapacity * capacity, ONSET_SECONDS + STEADY_SECONDS);
        const [figures] = await Promise.all([watch(), running]);
        // The gateway must have left overload before the next closed loop.
        await sleep(3000);
        await openLoop.takeCounts();
        return figures;
      };
    },
  };
}

export const OVERLOAD_ROWS: Row[] = [
  {
    id: "overload",
    section: "team",
    title: "Three times the load that a throttled gateway can serve",
    figures: [
      { unit: "% of the possible turns not completed", under: 20 },
      { unit: "worst ms for /healthz", under: 1000 },
      { unit: `MiB more after ${STEADY_SECONDS} s`, under: 20 },
    ],
    arms: (given) => [offered("half its capacity", 0.5, given), offered("three times its capacity", 3, given)],
  },
];
