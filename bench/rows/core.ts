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
const PACED: Traffic = { ...STREAM, clients: 200, answer: { deltas: 100, paceMs: 20, isStamped: true } };
export const FAST: Traffic = { ...STREAM, answer: { deltas: 500, paceMs: 1, isStamped: true } };
const WARM_UP: Traffic = { ...STREAM, answer: { deltas: 20 } };
const IDLE: Traffic = { ...STREAM, clients: 1000, answer: { deltas: 20 } };
// The pause lets the load, which may share a core with the mock, read the delta at once.
const LATENCY: Traffic = { ...LONE, answer: { deltas: 1, paceMs: 1 } };
const DEFLATE: MockSettings = { deflate: true };
const SETTLE_MS = 1000;
/** For each of `--seconds`. In a run of one slow turn each, the idle time before it would weigh as much as the events. */
const MIN_PACED_TURNS = 2;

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
      const { play } = await setStage(rig, contender, traffic, mock);
      await play({ seconds: warmUpSeconds });
      return async () => {
        const { cpuMs, events, turns } = await play({ seconds });
        return [each === "events" ? (cpuMs * 1000) / events : cpuMs / turns];
      };
    },
  };
}

function pacedCpu(timesBetter: number): Method {
  return {
    figures: [{ unit: "CPU µs an event", timesBetter }, { unit: "ms added to the 99th percentile of delay" }],
    async prepare({ rig, contender, traffic, mock, seconds, warmUpSeconds }) {
      // Paced turns are too few for a JIT to compile what runs once a turn, as it has in any gateway that stays up.
      const { upstream, gateway, load, play, recast } = await setStage(rig, contender, WARM_UP, mock);
      await play({ seconds: warmUpSeconds });
      await recast(traffic);
      await load.connect(straightTo(upstream), traffic);
      await load.run({ turns: 1 });
      const direct = await load.run({ seconds: 1 });
      await load.connect(gateway, traffic);
      await play({ seconds: 1 });
      const { deltas, paceMs = 0 } = traffic.answer;
      const runSeconds = Math.max(seconds, (seconds * MIN_PACED_TURNS * deltas * paceMs) / 1000);
      return async () => {
        const { cpuMs, events, p99DelayMs } = await play({ seconds: runSeconds });
        return [(cpuMs * 1000) / events, p99DelayMs - direct.p99DelayMs];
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
  figures: [{ unit: "ms added to the first chunk", timesBetter: 0.5 }],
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
  row("stream-ws", "Stream, WebSocket", cpuFor("events", 2.5), STREAM),
  row("stream-sse", "Stream, SSE", cpuFor("events", 2), { ...STREAM, via: "sse" }),
  row("stream-ws-batched", "Stream, 16 events a write, WebSocket", cpuFor("events", 3), BATCHED),
  row("stream-sse-batched", "Stream, 16 events a write, SSE", cpuFor("events", 2), { ...BATCHED, via: "sse" }),
  row("stream-deflated", "Stream, deflated", cpuFor("events", 5), STREAM, DEFLATE),
  row("paced-plain", "Paced, plain", pacedCpu(1), PACED),
  row("paced-deflated", "Paced, deflated", pacedCpu(1.5), PACED, DEFLATE),
  row("paced-fast", "Paced at 1,000 tokens a second, deflated", pacedCpu(4), FAST, DEFLATE),
  row("agent-ws", "Agent, WebSocket", cpuFor("turns", 2), AGENT),
  row("agent-sse", "Agent, SSE", cpuFor("turns", 2), { ...AGENT, via: "sse" }),
  row("big-deflated", "Big, deflated", oneRequest({ cpu: 4 }), BIG, DEFLATE),
  row("big-plain", "Big, plain", oneRequest({ memory: 2 }), BIG),
  row("idle", "Idle, deflate agreed", idleMemory, IDLE, DEFLATE),
  row("latency", "Latency", addedLatency, LATENCY),
];
