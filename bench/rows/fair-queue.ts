import { setTimeout as sleep } from "node:timers/promises";
import { CLIENT, turnpike } from "../contenders/turnpike.js";
import { cpuMs } from "../rig/proc.js";
import { connectLoad, setStage } from "../rig/stage.js";
import type { Traffic } from "../traffic.js";
import type { Arm, Conditions, Row } from "./row.js";

const POLITE = { id: "polite", key: "tp-polite-0123456789abcdef0123456789abcdef" };
const SLOTS = 20;
const TURN_MS = 50;
/** One client, whose every connection sends its next turn as soon as the last has ended. */
const HEAVY: Traffic = { via: "websocket", clients: SLOTS, requestBytes: 1000, answer: { deltas: 1, paceMs: TURN_MS } };

/** The heavy client keeps every slot busy, and has `waiting` more turns in the queue. */
function beside(name: string, waiting: number, { profileDir, seconds, warmUpSeconds }: Conditions): Arm {
  return {
    name,
    async prepare(rig) {
      const contender = turnpike(profileDir, {
        // Over HTTP both arms use a few upstream connections. Sockets are one for each session.
        transport: "sse",
        config: (_, [account]) => ({ clients: [CLIENT, POLITE], accounts: [{ ...account, maxConcurrent: SLOTS }] }),
      });
      const { gateway, load } = await setStage(rig, contender, { ...HEAVY, clients: SLOTS + waiting });
      const endpoint = { url: gateway.url, headers: { authorization: `Bearer ${POLITE.key}` } };
      const polite = await connectLoad(rig, endpoint, { ...HEAVY, clients: 1 });
      await load.run({ seconds: warmUpSeconds });
      return async () => {
        const cpuBeforeMs = cpuMs(gateway.pid);
        const heavyRun = load.run({});
        await sleep(10 * TURN_MS);
        const politeRun = await polite.run({ seconds }).finally(() => load.stop());
        const turns = (await heavyRun).turns + politeRun.turns;
        return [politeRun.meanFirstEventMs / TURN_MS, (cpuMs(gateway.pid) - cpuBeforeMs) / turns];
      };
    },
  };
}

export const FAIR_QUEUE_ROW: Row = {
  id: "fair-queue",
  section: "team",
  title: "A polite client beside 2,000 waiting turns",
  figures: [
    { unit: "turns' time until its first event", under: 2 },
    { unit: "CPU ms a turn", atMostTimes: 1.3 },
  ],
  arms: (given) => [beside("an empty queue", 0, given), beside("2,000 waiting", 2000, given)],
};
