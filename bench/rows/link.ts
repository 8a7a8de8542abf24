import { straightTo } from "../contenders/contender.js";
import { turnpike } from "../contenders/turnpike.js";
import type { Clients } from "../load/clients.js";
import type { Link } from "../processes/link.js";
import type { Mock, MockSettings } from "../processes/mock.js";
import { KB, type Traffic } from "../traffic.js";
import type { Arm, Conditions, Row, Target } from "./row.js";

const STEPS = 40;
const SMALL: Traffic = { via: "sse", clients: 1, requestBytes: 2 * KB, answer: { deltas: 20 } };
export const TOOL_LOOP: Traffic = {
  ...SMALL,
  style: "toolLoop",
  requestBytes: 100 * KB,
  growthBytes: (900 * KB) / (STEPS - 1),
  answer: { deltas: 5, callsTool: true },
};
const UNIT = "mean ms to the first event";

interface Trip {
  readonly name: string;
  readonly traffic: Traffic;
  readonly isDirect?: boolean;
  readonly mock?: MockSettings;
}

/** An HTTP client, and unless `isDirect` a Turnpike beside it, on the near side of the link. */
function overLink({ name, traffic, isDirect, mock: settings }: Trip, { profileDir, seconds }: Conditions): Arm {
  return {
    name,
    async prepare(rig) {
      const mock = rig.helper<Mock>("mock");
      const { baseUrl, apiKeys } = await mock.start({ tls: true, deflate: true, ...settings });
      await mock.answerWith(traffic.answer);
      const url = new URL(baseUrl);
      url.port = String(await rig.helper<Link>("link").open(Number(url.port)));
      const upstream = { baseUrl: url.href, apiKeys };
      const endpoint = isDirect
        ? straightTo(upstream)
        : await turnpike(profileDir, { transport: "websocket" }).start(rig, upstream, traffic);
      const load = rig.helper<Clients>("load");
      await load.connect(endpoint, traffic);
      await load.run({ turns: 3 });
      return async () => {
        const isLoop = traffic.style === "toolLoop";
        if (isLoop) await load.startOver();
        return [(await load.run(isLoop ? { turns: STEPS } : { seconds })).meanFirstEventMs];
      };
    },
  };
}

export function linkRow(id: string, title: string, trips: [Trip, Trip], target: Target = {}): Row {
  const arms = (conditions: Conditions): Arm[] => trips.map((trip) => overLink(trip, conditions));
  return { id, section: "link", title, figures: [{ unit: UNIT, ...target }], arms };
}

export const LINK_ROWS: Row[] = [
  linkRow(
    "tool-loop",
    "A 40-step tool loop, 100 KB to 1 MB",
    [
      { name: "no gateway", traffic: TOOL_LOOP, isDirect: true },
      { name: "Turnpike", traffic: TOOL_LOOP },
    ],
    { timesBetter: 3 },
  ),
  // The targets are 2.3 and 3.4 round trips of the link.
  linkRow(
    "fresh-socket",
    "A fresh upstream socket",
    [
      { name: "a reused socket", traffic: SMALL },
      { name: "a fresh socket", traffic: { ...SMALL, style: "strangers" } },
    ],
    { under: 138 },
  ),
  linkRow(
    "failover",
    "A failover after a 500",
    [
      { name: "no fault", traffic: SMALL },
      { name: "one failover", traffic: SMALL, mock: { failsFirstTries: true } },
    ],
    { under: 204 },
  ),
];
