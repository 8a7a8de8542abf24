import { turnpike } from "../contenders/turnpike.js";
import { scriptOf } from "../rig/rig.js";
import { setStage } from "../rig/stage.js";
import { HEDGE_AFTER_MS, KB, type Traffic } from "../traffic.js";
import type { Arm, Conditions, Row } from "./row.js";

const USUAL_MS = 50;
const STALL_MS = 1000;
const TRAFFIC: Traffic = { via: "websocket", clients: 20, requestBytes: 3 * KB, answer: { deltas: 10 } };

function arm(name: string, plugins: readonly string[], { profileDir }: Conditions): Arm {
  return {
    name,
    async prepare(rig) {
      const config = (): object => ({ plugins: plugins.map((plugin) => ({ module: scriptOf(plugin) })) });
      const waits = { usualMs: USUAL_MS, stallMs: STALL_MS, stallsOneIn: 20 };
      const stage = await setStage(rig, turnpike(profileDir, { config }), TRAFFIC, { waits });
      await stage.play({ turns: 10 });
      // A thousand turns, so that the 99th percentile is the tenth slowest.
      return async () => [(await stage.play({ turns: 50 })).p99FirstDeltaMs];
    },
  };
}

export const HEDGE_ROW: Row = {
  id: "hedge",
  section: "team",
  title: `Hedging after ${HEDGE_AFTER_MS} ms, when one attempt in twenty stalls`,
  figures: [{ unit: "ms to first output, 99th percentile", under: HEDGE_AFTER_MS + 2 * USUAL_MS }],
  arms: (given) => [arm("no hedging", [], given), arm("hedging", ["hedge"], given)],
};
