import { connectClient, type Json, type Via } from "turnpike/testkit";
import type { Gateway } from "../contenders/contender.js";
import { turnpike } from "../contenders/turnpike.js";
import { MODEL } from "../data/requests.js";
import { TextSource } from "../data/text.js";
import type { Agents } from "../processes/agents.js";
import type { Mock } from "../processes/mock.js";
import { memoryKib } from "../rig/proc.js";
import { type Rig, withRig } from "../rig/rig.js";
import { connectLoad, setStage } from "../rig/stage.js";
import { KB, type Traffic } from "../traffic.js";
import { AGENT, LONE } from "./core.js";
import { redisServer, withRedis } from "./features.js";
import type { Arm, Conditions, Row } from "./row.js";

const AGENTS = 300;
const STEPS = 4;
const STEP_BYTES = [(1000 * KB) / STEPS, (5000 * KB) / STEPS] as const;
const SMALL_CONTAINER = { limits: { memory: "512MiB" } };
const PERSIST = { history: { persist: true, key: "the-key-of-the-benchmark-0123456" } };
const TOOL_LOOP: Traffic = {
  ...AGENT,
  style: "toolLoop",
  growthBytes: 2 * KB,
  answer: { deltas: 20, callsTool: true },
};
/** In this many steps the loop's 100 KB grow by about half. */
const LOOP_STEPS = 10;
const LONG_CONVERSATION_TURNS = 1000;

interface Setting {
  readonly name: string;
  readonly config: (rig: Rig) => Json | Promise<Json>;
  readonly cannot?: string;
}

const IN_MEMORY: Setting = { name: "in memory", config: () => ({}) };
const ON_DISK: Setting = { name: "on disk", config: () => PERSIST };
const NO_REDIS = redisServer ? undefined : "redis-server is absent";
const BESIDE_REDIS: Setting = { name: "in memory, with Redis", config: withRedis, cannot: NO_REDIS };
const IN_REDIS: Setting = {
  name: "in Redis",
  config: async (rig) => ({ ...PERSIST, ...(await withRedis(rig)) }),
  cannot: NO_REDIS,
};

/** In a new process each run. With a history store, the upstream's sockets are then reset, and every agent must go on. */
function manyAgents(name: string, via: Via, config: Json, { profileDir }: Conditions): Arm {
  const measure = async (rig: Rig): Promise<number[]> => {
    const mock = rig.helper<Mock>("mock");
    const upstream = await mock.start({});
    await mock.answerWith({ deltas: 5 });
    const gateway = await turnpike(profileDir, { transport: "websocket", config: () => config }).start(
      rig,
      upstream,
      LONE,
    );
    const agents = rig.helper<Agents>("agents");
    await agents.start(gateway, via, AGENTS, STEP_BYTES);
    let deltas = 0;
    for (let step = 0; step < STEPS; step++) deltas += await agents.step();
    if (config.history) await mock.killSockets().then(() => agents.step());
    return [memoryKib(gateway.pid, "VmHWM") / 1024, 100 - (100 * deltas) / (AGENTS * (STEPS - 1))];
  };
  return { name, prepare: async () => () => withRig(measure) };
}

function agentsRow(id: string, title: string, via: Via, arms: Record<string, Json>): Row {
  return {
    id,
    section: "team",
    title,
    figures: [
      { unit: "peak MiB", under: 512 },
      { unit: "% of follow-ups sent whole", under: 5 },
    ],
    arms: (conditions) => Object.entries(arms).map(([name, config]) => manyAgents(name, via, config, conditions)),
  };
}

/** The CPU of many agents' turns, and how long a lone agent's turn takes. */
function agentTurn({ name, config, cannot }: Setting, { profileDir, seconds, warmUpSeconds }: Conditions): Arm {
  return {
    name,
    cannot,
    async prepare(rig) {
      const { play, load, gateway } = await setStage(rig, turnpike(profileDir, { config }), TOOL_LOOP);
      const lone = await connectLoad(rig, gateway, { ...TOOL_LOOP, clients: 1 });
      const cpuMsATurn = async (forSeconds: number): Promise<number> => {
        let [cpuMs, turns] = [0, 0];
        for (const endsAt = performance.now() + forSeconds * 1000; performance.now() < endsAt; ) {
          // A conversation's first turn is no step of a loop.
          await load.startOver().then(() => play({ turns: 1 }));
          const steps = await play({ turns: LOOP_STEPS });
          cpuMs += steps.cpuMs;
          turns += steps.turns;
        }
        return cpuMs / turns;
      };
      await cpuMsATurn(warmUpSeconds);
      return async () => {
        const cpuMs = await cpuMsATurn(seconds);
        await lone.startOver().then(() => lone.run({ turns: 1 }));
        return [cpuMs, (await lone.run({ turns: 3 * LOOP_STEPS })).medianEndMs];
      };
    },
  };
}

function persistRow(id: string, title: string, settings: readonly Setting[]): Row {
  const figures = [
    { unit: "CPU ms a turn", atMostTimes: 1.25 },
    { unit: "ms from the last chunk to the end", under: 2 },
  ];
  return { id, section: "team", title, figures, arms: (given) => settings.map((each) => agentTurn(each, given)) };
}

/** With no room in memory, each follow-up to the last response loads the conversation, and sends it whole. */
function longConversation({ name, config, cannot }: Setting, { profileDir }: Conditions): Arm {
  const evicting = async (rig: Rig): Promise<Json> => {
    const settings = await config(rig);
    return settings.history ? { ...settings, limits: { maxHistory: 1 } } : settings;
  };
  return {
    name,
    cannot,
    async prepare(rig) {
      const mock = rig.helper<Mock>("mock");
      const upstream = await mock.start({});
      await mock.answerWith({ deltas: 5 });
      const gateway: Gateway = await turnpike(profileDir, { config: evicting }).start(rig, upstream, LONE);
      const client = await connectClient({ ...gateway, via: "websocket" });
      const text = new TextSource("long");
      const say = async (parentId: string | undefined): Promise<string | undefined> => {
        const result = await client.turn({
          model: MODEL,
          store: false,
          previous_response_id: parentId,
          input: text.prose(1000),
        });
        if (result.error) throw new Error(`A turn failed: ${JSON.stringify(result.error)}`);
        return result.responseId;
      };
      let lastId: string | undefined;
      for (let turn = 0; turn < LONG_CONVERSATION_TURNS; turn++) lastId = await say(lastId);
      await say(lastId);
      return async () => {
        const startedAt = performance.now();
        await say(lastId);
        return [performance.now() - startedAt];
      };
    },
  };
}

function loadRow(id: string, store: Setting): Row {
  return {
    id,
    section: "team",
    title: `A follow-up that rebuilds 1,000 turns, kept ${store.name}`,
    figures: [{ unit: "ms for the whole turn", under: 100 }],
    arms: (given) => [IN_MEMORY, store].map((setting) => longConversation(setting, given)),
  };
}

export const HISTORY_ROWS: Row[] = [
  agentsRow("agents-http", "300 agents with 1 to 5 MB each, HTTP", "sse", {
    "default limits": {},
    "in 512 MiB": SMALL_CONTAINER,
  }),
  agentsRow("agents-ws", "300 agents with 1 to 5 MB each, WebSocket", "websocket", {
    "in 512 MiB": SMALL_CONTAINER,
    "in 512 MiB, with `persist` and a reset": { ...SMALL_CONTAINER, ...PERSIST },
  }),
  persistRow("persist-disk", "A tool loop with `persist`, on disk", [IN_MEMORY, ON_DISK]),
  persistRow("persist-redis", "A tool loop with `persist`, in Redis", [BESIDE_REDIS, IN_REDIS]),
  loadRow("persist-load-disk", ON_DISK),
  loadRow("persist-load-redis", IN_REDIS),
];
