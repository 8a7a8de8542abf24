import type { Contender } from "../contenders/contender.js";
import { turnpike } from "../contenders/turnpike.js";
import { setStage } from "../rig/stage.js";
import { KB, type Traffic } from "../traffic.js";
import { AGENT, BIG } from "./core.js";
import { linkRow, TOOL_LOOP } from "./link.js";
import type { Arm, Conditions, Row } from "./row.js";
import { bystander } from "./scale.js";

const DIALECTS = [
  { dialect: "chat", title: "Chat Completions" },
  { dialect: "messages", title: "Messages" },
] as const;

const STREAM: Traffic = { via: "sse", clients: 32, requestBytes: 2 * KB, answer: { deltas: 500, eventsPerWrite: 16 } };
const TURNS: readonly { id: string; title: string; traffic: Traffic }[] = [
  { id: "small", title: "2 KB and 20 chunks", traffic: { ...STREAM, answer: { deltas: 20 } } },
  { id: "stream", title: "2 KB and 500 chunks, 16 a write", traffic: STREAM },
  { id: "agent", title: "100 KB and 20 chunks", traffic: { ...AGENT, via: "sse" } },
];
const CPU = "CPU ms a turn";

function cpuArm(name: string, contender: Contender, traffic: Traffic, { seconds, warmUpSeconds }: Conditions): Arm {
  return {
    name,
    isRival: contender.isRival,
    async prepare(rig) {
      const { play } = await setStage(rig, contender, traffic);
      await play({ seconds: warmUpSeconds });
      return async () => {
        const { cpuMs, turns } = await play({ seconds });
        return [cpuMs / turns];
      };
    },
  };
}

/** Portkey has no row: it passes Chat and Responses on as they are, and translates neither dialect into Responses. */
function litellmArm(traffic: Traffic, conditions: Conditions): Arm {
  const litellm = conditions.contenders.find(({ name }) => name === "LiteLLM");
  // At its pace, a turn for each of 32 clients would outlast the run.
  if (litellm) return cpuArm(litellm.name, litellm, { ...traffic, clients: 4, systemAsInstructions: true }, conditions);
  return { name: "LiteLLM", cannot: "not installed", prepare: async () => async () => [] };
}

export const DIALECT_ROWS: Row[] = DIALECTS.flatMap(({ dialect, title }): Row[] => [
  ...TURNS.flatMap((turn): Row[] => {
    const translated = { ...turn.traffic, dialect };
    const ours = (name: string, traffic: Traffic, given: Conditions): Arm =>
      cpuArm(name, turnpike(given.profileDir), traffic, given);
    return [
      {
        id: `${dialect}-${turn.id}`,
        section: "dialects",
        title: `${title}, ${turn.title}`,
        figures: [{ unit: CPU, atMostTimes: 1.5 }],
        arms: (given) => [ours("as Responses", turn.traffic, given), ours(title, translated, given)],
      },
      {
        id: `litellm-${dialect}-${turn.id}`,
        section: "dialects",
        title: `${title} beside LiteLLM, ${turn.title}`,
        figures: [{ unit: CPU, timesBetter: 5 }],
        arms: (given) => [litellmArm(translated, given), ours("Turnpike", translated, given)],
      },
    ];
  }),
  linkRow(
    `${dialect}-tool-loop`,
    `The same loop in ${title}`,
    [
      { name: "each request whole", traffic: TOOL_LOOP, isDirect: true },
      { name: "Turnpike", traffic: { ...TOOL_LOOP, dialect } },
    ],
    { timesBetter: 3 },
  ),
  ...[true, false].map(
    (images): Row => ({
      id: `${dialect}-stall-${images ? "images" : "transcript"}`,
      section: "dialects",
      title: `Other clients during 34 MiB of ${images ? "images" : "transcript"} in ${title}`,
      figures: [{ unit: "worst ms a turn", under: 100 }],
      arms: (given) => [
        bystander("no big request", undefined, given),
        bystander("during it", { deflate: false, traffic: { ...BIG, via: "sse", dialect, images } }, given),
      ],
    }),
  ),
]);
