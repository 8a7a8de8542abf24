import { setTimeout as sleep } from "node:timers/promises";
import { type Contender, straightTo } from "../contenders/contender.js";
import type { MockSettings } from "../processes/mock.js";
import { cpuMs, memoryKib, resetPeak } from "../rig/proc.js";
import { type Rig, withRig } from "../rig/rig.js";
import { connectLoad, setStage } from "../rig/stage.js";
import { KB, MIB, type Traffic } from "../traffic.js";
import type { Conditions, Figure, Measure, Row } from "./row.js";

export const AGENT: Traffic = { via: "websocket", clients: 32, requestBytes: 100 * KB, answer: { deltas: 20 } };
export const LONE: Traffic = { via: "websocket", clients: 1, requestBytes: 2 * KB, answer: { deltas: 1 } };
export const BIG: Traffic = { ...AGENT, clients: 1, requestBytes: 34 * MIB, images: true };
const STREAM: Traffic = { via: "websocket", clients: 32, requestBytes: 2 * KB, answer: { deltas: 500 } };
const BATCHED: Traffic = { ...STREAM, answer: { deltas: 500, eventsPerWrite: 16 } };
const PACED: Traffic = { ...STREAM, clients: 200, answer: { deltas: 100, paceMs: 20 } };
const WARM_UP: Traffic = { ...STREAM, answer: { deltas: 20 } };
const IDLE: Traffic = { ...STREAM, clients: 1000, answer: { deltas: 20 } };
// The pause lets the load, which may share a core with the mock, read the delta at once.
const LATENCY: Traffic = { ...LONE, answer: { deltas: 1, paceMs: 1 } };
const DEFLATE: MockSettings = { deflate: true };
const SETTLE_MS = 1000;
/** A paced turn takes 2 s. In a run of one turn each, the idle time before it would weigh as much as the events. */
const PACED_RUN_FACTOR = 4;

interface Trial extends Conditions {
  readonly rig: Rig;
  readonly contender: Contender;
  readonly traffic: Traffic;
  readonly mock: MockSettings;
}

interface Method {
  readonly figures: Figure[];
  prepare(trial: Trial): Promise<Measure>;
}

function cpuFor(each: "events" | "turns", timesBetter: number): Method {
  return {
    figures: [{ unit: each === "events" ? "CPU µs an event" : "CPU ms a turn", timesBetter }],
    async prepare({ rig, contender, traffic, mock, seconds, warmUpSeconds }) {
      // Paced turns are too few for a JIT to compile what runs once a turn, as it has in any gateway that stays up.
      const isPaced = traffic.answer.paceMs !== undefined;
      const stage = await setStage(rig, contender, isPaced ? WARM_UP : traffic, mock);
      await stage.play({ seconds: warmUpSeconds });
      if (isPaced) await stage.recast(traffic).then(() => stage.play({ seconds: 1 }));
      return async () => {
        const { cpuMs, events, turns } = await stage.play({ seconds: seconds * (isPaced ? PACED_RUN_FACTOR : 1) });
        return [each === "events" ? (cpuMs * 1000) / events : cpuMs / turns];
      };
    },
  };
}

/** In a new process each run: memory that an earlier run left behind would hide the peak. */
function oneRequest(targets: { cpu?: number; memory?: number }): Method {
  return {
    figures: [
      { unit: "CPU ms", timesBetter: targets.cpu },
      { unit: "peak MiB added", timesBetter: targets.memory },
    ],
    prepare:
      async ({ contender, traffic, mock }) =>
      () =>
        withRig(async (rig) => {
          const { gateway, play, recast } = await setStage(rig, contender, { ...AGENT, clients: 1 }, mock);
          await play({ turns: 20 });
          await recast(traffic);
          resetPeak(gateway.pid);
          const [beforeMs, beforeKib] = [cpuMs(gateway.pid), memoryKib(gateway.pid, "VmRSS")];
          await play({ turns: 1 });
          return [cpuMs(gateway.pid) - beforeMs, (memoryKib(gateway.pid, "VmHWM") - beforeKib) / 1024];
        }),
  };
}

const idleMemory: Method = {
  figures: [{ unit: "KiB a session", timesBetter: 2 }],
  prepare:
    async ({ contender, traffic, mock }) =>
    () =>
      withRig(async (rig) => {
        const { gateway, play, recast } = await setStage(rig, contender, { ...traffic, clients: 1 }, mock);
        await play({ turns: 20 });
        const beforeKib = memoryKib(gateway.pid, "VmRSS");
        await recast(traffic);
        await play({ turns: 1 });
        await sleep(SETTLE_MS);
        return [(memoryKib(gateway.pid, "VmRSS") - beforeKib) / traffic.clients];
      }),
};

const addedLatency: Method = {
  figures: [{ unit: "ms added to the first delta", timesBetter: 0.5 }],
  async prepare({ rig, contender, traffic, mock, seconds, warmUpSeconds }) {
    const { upstream, load } = await setStage(rig, contender, traffic, mock);
    const direct = await connectLoad(rig, straightTo(upstream), traffic);
    await Promise.all([load, direct].map((clients) => clients.run({ seconds: warmUpSeconds * 2 })));
    return async () => {
      const without = await direct.run({ seconds: seconds / 2 });
      const through = await load.run({ seconds: seconds / 2 });
      return [through.medianFirstDeltaMs - without.medianFirstDeltaMs];
    };
  },
};

function row(id: string, title: string, method: Method, traffic: Traffic, mock: MockSettings = {}): Row {
  return {
    id,
    section: "core",
    title,
    figures: method.figures,
    arms: (conditions) =>
      conditions.contenders.map((contender) => ({
        name: contender.name,
        isRival: contender.isRival,
        cannot: contender.cannot?.(traffic, mock),
        prepare: (rig) => method.prepare({ ...conditions, rig, contender, traffic, mock }),
      })),
  };
}

export const CORE_ROWS: Row[] = [
  row("stream-ws", "Stream, WebSocket", cpuFor("events", 1.6), STREAM),
  row("stream-sse", "Stream, SSE", cpuFor("events", 1.25), { ...STREAM, via: "sse" }),
  row("stream-ws-batched", "Stream, 16 events a write, WebSocket", cpuFor("events", 3), BATCHED),
  row("stream-sse-batched", "Stream, 16 events a write, SSE", cpuFor("events", 2), { ...BATCHED, via: "sse" }),
  row("stream-deflated", "Stream, deflated", cpuFor("events", 4), STREAM, DEFLATE),
  row("paced-plain", "Paced, plain", cpuFor("events", 1), PACED),
  row("paced-deflated", "Paced, deflated", cpuFor("events", 1.5), PACED, DEFLATE),
  row("agent-ws", "Agent, WebSocket", cpuFor("turns", 2), AGENT),
  row("agent-sse", "Agent, SSE", cpuFor("turns", 2), { ...AGENT, via: "sse" }),
  row("big-deflated", "Big, deflated", oneRequest({ cpu: 4 }), BIG, DEFLATE),
  row("big-plain", "Big, plain", oneRequest({ memory: 2 }), BIG),
  row("idle", "Idle, deflate agreed", idleMemory, IDLE, DEFLATE),
  row("latency", "Latency", addedLatency, LATENCY),
];
